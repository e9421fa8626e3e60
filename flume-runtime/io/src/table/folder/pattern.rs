//! A glob, as one segment for each level of folders.

use glob::{MatchOptions, Pattern};

use crate::sink::names::is_hidden_folder;
use crate::store::folder::Entry;

const WILDCARDS: [char; 3] = ['*', '?', '['];
/// How many globs the braces of one may stand for.
const MAX_ALTERNATIVES: usize = 100_000;

pub(super) enum Segment {
    Name(String),
    Wildcard(Pattern),
    /// `**`, with more to follow.
    AnyFolders,
    /// All the files of a folder and of those below it.
    Everything,
}

pub(super) fn is_glob(text: &str) -> bool {
    text.contains(WILDCARDS) || text.contains('{')
}

/// The segments of each choice that the braces of `glob` allow.
pub(super) fn parse(glob: &str) -> Result<Vec<Vec<Segment>>, String> {
    let (mut pending, mut alternatives) = (vec![glob.to_owned()], Vec::new());
    while let Some(glob) = pending.pop() {
        match first_braces(&glob) {
            Some((before, choices, after)) => {
                pending.extend(choices.iter().map(|choice| [before, choice, after].concat()));
            }
            None => alternatives.push(segments(&glob)?),
        }
        if pending.len() + alternatives.len() > MAX_ALTERNATIVES {
            return Err(format!("its braces allow more than {MAX_ALTERNATIVES} choices"));
        }
    }
    Ok(alternatives)
}

/// The text before the first `{a,b}`, its choices, and the text after it.
fn first_braces(glob: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (mut depth, mut cuts, mut class_end) = (0, Vec::new(), 0);
    for (at, byte) in glob.bytes().enumerate() {
        match byte {
            _ if at < class_end => {}
            // The first character of a class may be `]`.
            b'[' => {
                class_end =
                    glob.bytes().skip(at + 2).position(|b| b == b']').map_or(0, |n| at + n + 3)
            }
            b'{' => {
                cuts.extend((depth == 0).then_some(at));
                depth += 1;
            }
            b',' if depth == 1 => cuts.push(at),
            b'}' if depth == 1 => {
                cuts.push(at);
                let choices = cuts.windows(2).map(|ends| &glob[ends[0] + 1..ends[1]]).collect();
                return Some((&glob[..cuts[0]], choices, &glob[at + 1..]));
            }
            b'}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    None
}

fn segments(glob: &str) -> Result<Vec<Segment>, String> {
    let mut names: Vec<_> = glob.split(std::path::is_separator).filter(|n| !n.is_empty()).collect();
    names.dedup_by(|a, b| *a == "**" && *b == "**");
    // `d/*`, `d/**` and `d/**/*` all mean the folder `d`.
    let is_folder = ["*", "**"].map(|last| names.pop_if(|name| *name == last).is_some());
    let segment = |name: &str| match name {
        "**" => Ok(Segment::AnyFolders),
        _ if !name.contains(WILDCARDS) => Ok(Segment::Name(name.to_owned())),
        _ => Pattern::new(name).map(Segment::Wildcard).map_err(|cause| cause.msg.to_owned()),
    };
    let last = (is_folder.contains(&true) || names.is_empty()).then_some(Ok(Segment::Everything));
    names.into_iter().map(segment).chain(last).collect()
}

/// What every name that matches starts with.
pub(super) fn literal_start(pattern: &Pattern) -> &str {
    pattern.as_str().split(WILDCARDS).next().unwrap_or_default()
}

/// A wildcard matches no leading `.`, and no folder of work in progress such as `_temporary`.
pub(super) fn matches(pattern: &Pattern, entry: &Entry) -> bool {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let asks_for_hidden = pattern.as_str().starts_with(['_', '.']);
    pattern.matches_with(&entry.name(), options)
        && (asks_for_hidden || !entry.is_folder() || !is_hidden(entry))
}

/// Whether this is a marker or work in progress, as `_SUCCESS` is and the folder `_day=5` is not.
pub(super) fn is_hidden(entry: &Entry) -> bool {
    if entry.is_folder() {
        is_hidden_folder(&entry.name())
    } else {
        entry.name().starts_with(['.', '_'])
    }
}
