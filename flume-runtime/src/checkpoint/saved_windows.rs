//! Finds the saved windows that still stand for some of a source's files.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;

use flume_core::digest::digest_of;
use flume_core::parallel::try_each;
use flume_core::stage::{Place, SourceFile};
use flume_io::checkpoint::{DAMAGED, Header, MISSING, NotReusable, OTHER_FORMAT, Recipe, Span};
use xxhash_rust::xxh3::xxh3_64;

use super::job_folder::JobFolder;

/// How many headers are fetched at once.
const REQUESTS: usize = 16;

/// Names the checkpoints of one round of one stage.
pub(super) struct Names {
    stage: u32,
    pub(super) prefix: String,
}

impl Names {
    pub(super) fn new(stage: u32, round: u64) -> Self {
        Self { stage, prefix: format!("{stage}-r{round}-") }
    }

    /// The first file is told by the name, so that it is known whose checkpoint is damaged.
    pub(super) fn stem(&self, recipe: &Recipe, spans: &[Span]) -> String {
        let contents = digest_of(&(recipe, spans)).expect("they are plain data");
        format!("{}{:016x}-{contents:032x}", self.prefix, xxh3_64(spans[0].name.as_bytes()))
    }

    fn first_file(&self, stem: &str) -> Option<u64> {
        u64::from_str_radix(stem.strip_prefix(&self.prefix)?.split_once('-')?.0, 16).ok()
    }
}

pub(super) struct SavedWindows {
    /// The spans of each, by the place where it starts.
    pub(super) usable: BTreeMap<Place, Vec<Span>>,
    /// Why a file's checkpoint is of no use, by the file's number.
    reasons: HashMap<usize, NotReusable>,
    /// What to say of the other files.
    usual_reason: &'static str,
}

impl SavedWindows {
    /// The names of `files` must differ. See [`Header::agree_on`] for `partitions`.
    pub(super) fn find(
        folder: &JobFolder,
        names: &Names,
        (recipe, files): (&Recipe, &[SourceFile]),
        partitions: &mut Option<u32>,
    ) -> Self {
        let numbers: HashMap<_, _> =
            files.iter().map(|file| xxh3_64(file.name.as_bytes())).zip(0..).collect();
        let number_of = |span: &Span| numbers.get(&xxh3_64(span.name.as_bytes())).copied();
        // Earlier formats saved such a stage's first output whole.
        let whole = format!("{}-0-", names.stage);
        let is_old = |stem| Header::read(&folder.files, stem).is_err_and(|it| it == OTHER_FORMAT);
        let usual_reason = if folder.stems(&whole).any(is_old) { OTHER_FORMAT } else { MISSING };
        let mut found = Self { usable: BTreeMap::new(), reasons: HashMap::new(), usual_reason };

        for (stem, header) in headers(folder, &names.prefix) {
            let header = match header {
                Ok(header) if !header.spans.is_empty() => header,
                other => {
                    let file = names.first_file(stem).and_then(|name| numbers.get(&name));
                    let reason = other.err().unwrap_or_else(|| DAMAGED.to_owned());
                    found.reasons.extend(file.map(|&file| (file, reason)));
                    continue;
                }
            };
            let (spans, first) = (&header.spans, number_of(&header.spans[0]));
            let is_in_place = |(at, span): (usize, &Span)| {
                let file = first.and_then(|first: usize| files.get(first + at));
                file.is_some_and(|file| (&file.name, file.version) == (&span.name, span.version))
            };
            let verdict = recipe.check_against(&header.recipe).and_then(|()| match () {
                () if !spans.iter().enumerate().all(is_in_place) => {
                    Err("it shared a checkpoint with other files, which changed".to_owned())
                }
                () if stem != names.stem(recipe, spans) => Err(DAMAGED.to_owned()),
                () => header.agree_on(partitions),
            });
            let Err(reason) = verdict else {
                let start = (first.expect("it is in its place"), spans[0].offsets.start);
                found.usable.insert(start, header.spans);
                continue;
            };
            found.reasons.extend(spans.iter().filter_map(|span| {
                let file = number_of(span)?;
                let is_same = files[file].version == span.version;
                Some((file, if is_same { reason.clone() } else { "the input changed".to_owned() }))
            }));
        }
        found
    }

    /// Why some of a file must be read, though that may be only a part of it.
    pub(super) fn reason_for(&self, file: usize, percent_saved: Option<u64>) -> NotReusable {
        let partly = percent_saved.map(|percent| format!("only {percent}% of it was saved"));
        self.reasons.get(&file).cloned().or(partly).unwrap_or_else(|| self.usual_reason.to_owned())
    }
}

fn headers<'f>(
    folder: &'f JobFolder,
    prefix: &'f str,
) -> Vec<(&'f str, Result<Header, NotReusable>)> {
    let mut headers = Vec::from_iter(folder.stems(prefix).map(|stem| (stem, Err(String::new()))));
    let requests = if folder.files.is_remote() { REQUESTS } else { 1 };
    let Ok(()) = try_each(&mut headers, requests, |(stem, header)| {
        *header = Header::read(&folder.files, stem);
        Ok::<_, Infallible>(())
    });
    headers
}
