//! The options that a program runs under, none of which may change its result.

use std::fmt;

use fastrand::Rng;
use flume_runtime::__private::Choice;
use flume_runtime::Options;

#[derive(Clone)]
pub(crate) struct Setting {
    threads: usize,
    memory: &'static str,
    split_size: Option<&'static str>,
    forced: Vec<(Choice, bool)>,
}

impl Setting {
    /// One thread, on which a failure is easiest to study, and no choice forced.
    pub(crate) fn plain() -> Self {
        Self { threads: 1, memory: "1GB", split_size: None, forced: Vec::new() }
    }

    pub(crate) fn random(rng: &mut Rng) -> Self {
        let force =
            |&choice| Some((choice, *rng.choice(&[Some(true), Some(false), None])?.as_ref()?));
        Self {
            forced: Choice::ALL.iter().filter_map(force).collect(),
            threads: [1, 2, 4][rng.usize(..3)],
            memory: ["1KB", "300KB", "1GB"][rng.usize(..3)],
            split_size: [Some("61B"), Some("700B"), None][rng.usize(..3)],
        }
    }

    /// Forces every choice one way.
    pub(crate) fn forcing(self, is_on: bool) -> Self {
        Self { forced: Choice::ALL.iter().map(|&choice| (choice, is_on)).collect(), ..self }
    }

    pub(crate) fn options(&self) -> Options {
        let mut options = Options::new().threads(self.threads).memory(self.memory);
        if let Some(size) = self.split_size {
            options = options.split_size(size);
        }
        self.forced.iter().fold(options, |options, &(choice, is_on)| options.force(choice, is_on))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { threads, memory, split_size, forced } = self;
        write!(f, "{threads} threads, {memory}, splits of {}", split_size.unwrap_or("any size"))?;
        let sign = |is_on| if is_on { '+' } else { '-' };
        forced.iter().try_for_each(|&(choice, is_on)| write!(f, " {}{choice:?}", sign(is_on)))
    }
}
