//! Progress bars, for a long job on a terminal.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::units;
use flume_core::monitor::{LogLevel, Monitor, Running};

/// How long a job runs before it shows anything.
const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(100);

const KNOWN_SIZE: &str = "{prefix:28!} {wide_bar:.cyan/dim} {decimal_bytes:>9} of \
    {decimal_total_bytes:9} {decimal_bytes_per_sec:>11} {eta:>3} left";
const UNKNOWN_SIZE: &str = "{prefix:28!} {spinner:.cyan} {elapsed} so far {msg}";

/// Runs `work`, with a bar for each running stage. The bars are gone when it returns, so that the
/// job's own statements can print.
pub(crate) fn with_progress<R>(monitor: &Monitor, work: impl FnOnce() -> R) -> R {
    if !std::io::stderr().is_terminal() || monitor.log.level != LogLevel::Off {
        return work();
    }
    std::thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut bars = Bars::default();
            let mut pause = PATIENCE.saturating_sub(monitor.elapsed()).max(REFRESH);
            while done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                bars.show(monitor);
                pause = REFRESH;
            }
        });
        work()
    })
}

#[derive(Default)]
struct Bars {
    by_stage: BTreeMap<u32, ProgressBar>,
    screen: MultiProgress,
}

impl Bars {
    fn show(&mut self, monitor: &Monitor) {
        let running = monitor.running();
        self.by_stage.retain(|stage, _| running.iter().any(|run| run.stage == *stage));
        for run in &running {
            let add = || self.screen.add(new_bar(run, monitor.name(run.stage)));
            let bar = self.by_stage.entry(run.stage).or_insert_with(add);
            let bytes = run.meter.bytes_read();
            if run.total_bytes.is_none() && bytes > 0 {
                let rate = bytes as f64 / run.since.elapsed().as_secs_f64();
                bar.set_message(format!(
                    "{}, {}/s",
                    units::bytes(bytes),
                    units::bytes(rate as u64)
                ));
            }
            bar.set_position(bytes);
            bar.tick();
        }
    }
}

fn new_bar(run: &Running, name: String) -> ProgressBar {
    let template = if run.total_bytes.is_some() { KNOWN_SIZE } else { UNKNOWN_SIZE };
    let style = ProgressStyle::with_template(template).expect("the templates are well formed");
    let bar = ProgressBar::hidden()
        .with_style(style.progress_chars("━╸─"))
        .with_prefix(name)
        .with_elapsed(run.since.elapsed())
        .with_position(run.meter.bytes_read())
        .with_finish(ProgressFinish::AndClear);
    run.total_bytes.inspect(|&bytes| bar.set_length(bytes));
    // What was read before the bar appeared would count as an instant's work.
    bar.tick();
    bar.reset_eta();
    bar
}
