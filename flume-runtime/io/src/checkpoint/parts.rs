//! Saves and restores a window's pieces of outputs.
//!
//! A large piece that will be published as it is gets a second link, so its bytes are written once.
//! Whoever then edits the output also changes the checkpoint, and its checksum shows that.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use flume_core::choices::Choice;
use flume_core::options::RunnerKind;
use flume_core::stage::Context;

use super::file::{Saved, Writer, checksum_of};
use super::folder::Folder;
use super::header::{DAMAGED, NotReusable, SavedSink};
use crate::sink::format::Piece;
use crate::sink::pieces::Pieces;
use crate::sink::small_pieces::{HELD_PIECE, LARGE_PIECE};
use crate::sink::window::WindowTurn;
use crate::store::disk::files::private_folder;

pub(super) const OTHER_COLUMNS: &str = "its rows have other columns than the output's first row";

pub(super) type Sinks = BTreeMap<u32, Arc<Pieces>>;

/// A window's pieces of one sink, and the columns that they were lined up with.
pub(super) type Ended<'a> = (&'a Pieces, Vec<Piece>, Option<String>);

pub(super) fn save(
    context: &Context,
    ended: Vec<Ended<'_>>,
    (folder, stem): (&Folder, &str),
    writer: &mut Writer,
) -> io::Result<Vec<SavedSink>> {
    let (links, mut sinks) = (folder.parts_of(stem), Vec::new());
    let may_link = !folder.is_remote() && context.options.runner == RunnerKind::Local;
    for (sink, pieces, columns) in ended {
        let (operator, path) = (sink.target().operator, sink.target().shown.clone());
        let mut saved = SavedSink { operator, path, columns, pieces: Vec::new() };
        for piece in pieces {
            let is_linked = may_link
                && !piece.is_held()
                && sink.stay_unchanged()
                && context.options.chooses(Choice::LinkSavedParts, piece.len >= LARGE_PIECE)
                && link(&piece.path, &links, &name_of(operator, saved.pieces.len())).is_ok();
            let checksum = match is_linked {
                true => Some(checksum_of(context, File::open(&piece.path)?)?),
                false => piece.copy_to(0, writer).map(|()| None)?,
            };
            saved
                .pieces
                .push((Piece { path: PathBuf::new(), held: Vec::new(), ..piece }, checksum));
        }
        sinks.push(saved);
    }
    Ok(sinks)
}

fn name_of(operator: u32, piece: usize) -> String {
    format!("{operator}-{piece}")
}

fn link(piece: &Path, links: &Path, name: &str) -> io::Result<()> {
    // The output's own folder may be all that keeps others from reading it.
    private_folder().recursive(true).create(links)?;
    _ = fs::remove_file(links.join(name));
    fs::hard_link(piece, links.join(name))
}

/// Adds all of the window's pieces to their `sinks`, or none.
pub(super) fn restore(
    context: &Context,
    saved: &Saved,
    links: &Path,
    window: &WindowTurn,
    sinks: &Sinks,
) -> Result<(), NotReusable> {
    let mut made = Vec::new();
    let mut make_all = || {
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::InvalidData => DAMAGED.to_owned(),
            _ => format!("its checkpoint cannot be restored: {cause}"),
        };
        let mut contents = saved.pieces().map_err(failed)?;
        for SavedSink { operator, path, columns, pieces } in &saved.header.sinks {
            let sink = sinks.get(operator).ok_or(DAMAGED)?;
            if let Some(own) = columns {
                window.let_earlier_choose_columns(sink);
                if sink.first_columns(|| own.clone()) != own {
                    return Err(OTHER_COLUMNS.to_owned());
                }
            }
            for (number, (piece, checksum)) in pieces.iter().enumerate() {
                if checksum.is_none() && piece.len <= HELD_PIECE {
                    let (mut piece, mut bytes) = (piece.clone(), vec![0; piece.len as usize]);
                    contents.read_exact(&mut bytes).map_err(failed)?;
                    piece.hold(&sink.spool, &context.storage, &bytes).map_err(failed)?;
                    made.push((sink, piece));
                    continue;
                }
                let to = sink.new_path().map_err(failed)?;
                made.push((sink, Piece { path: to.clone(), ..piece.clone() }));
                let (from, is_same_output) =
                    (links.join(name_of(*operator, number)), *path == sink.target().shown);
                let copied = match *checksum {
                    Some(checksum) => restore_link(context, [&from, &to], checksum, is_same_output),
                    None => copy(contents.by_ref().take(piece.len), &to),
                };
                copied.map_err(failed)?;
            }
        }
        Ok(())
    };
    let outcome = make_all();
    for (sink, piece) in made {
        match outcome {
            Ok(()) => sink.add_window(window.id, vec![piece]),
            Err(_) => _ = fs::remove_file(piece.path),
        }
    }
    outcome
}

fn copy(mut from: impl Read, to: &Path) -> io::Result<()> {
    io::copy(&mut from, &mut File::create_new(to)?).map(drop)
}

/// A file that still has another name is copied, so that two outputs never share one. So is a file that
/// was made for another place, whose permissions it has.
fn restore_link(
    context: &Context,
    [from, to]: [&Path; 2],
    checksum: u128,
    is_same_output: bool,
) -> io::Result<()> {
    let file = File::open(from)?;
    let is_linked = is_same_output
        && has_one_name(&file)
        && file.set_modified(SystemTime::now()).is_ok()
        && fs::hard_link(from, to).is_ok();
    if !is_linked {
        copy(file, to)?;
    }
    let is_whole = checksum_of(context, File::open(to)?)? == checksum;
    if is_whole { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
}

#[cfg(unix)]
fn has_one_name(file: &File) -> bool {
    file.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::nlink(&it) == 1)
}

#[cfg(not(unix))]
fn has_one_name(_: &File) -> bool {
    false
}
