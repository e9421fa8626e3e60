//! A running Spark application, and the line protocol that `java/Driver.java` documents.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tempfile::TempDir;

use super::frames;
use super::submit::Submission;
use flume_core::stage::Context;
use flume_core::{Error, ErrorKind, Result};

/// How long a wait goes without looking for a cancellation.
const POLL: Duration = Duration::from_millis(50);
/// How long the JVM has to stop by itself.
const GRACE: Duration = Duration::from_secs(20);
const LOG_LINES_KEPT: usize = 12;

/// Names an RDD of blocks, or a request. Start-up is 0.
pub(crate) type Id = u32;

/// The slots of each part that one Spark task reads.
pub(crate) type Selection = Vec<(Id, Range<u32>)>;

#[derive(Debug, PartialEq)]
pub(crate) enum Reply {
    Progress { tasks: u64 },
    Block(Vec<u8>),
    Done { cores: u32 },
    Failed(String),
}

pub(crate) struct Application {
    process: Child,
    /// Closing it ends the application, and so does this process's death.
    requests: Option<BufWriter<ChildStdin>>,
    replies: Receiver<(Id, Reply)>,
    log: Option<JoinHandle<String>>,
    _files: TempDir,
}

impl Application {
    pub(crate) fn launch(
        submission: &Submission,
        name: &str,
        memory: u64,
        context: &Context,
    ) -> io::Result<Self> {
        let files = TempDir::with_prefix_in("flume-spark-", &context.options.temp_dir)?;
        let mut command = submission.command(name, memory, &std::path::absolute(files.path())?)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, so that whatever it has started can be ended with it.
        let mut process = command.process_group(0).spawn()?;
        let mut stdout = BufReader::new(process.stdout.take().expect("stdout is piped"));
        let stderr = process.stderr.take().expect("stderr is piped");
        let (sender, replies) = mpsc::sync_channel(16);
        thread::spawn(move || {
            while read_reply(&mut stdout).is_some_and(|reply| sender.send(reply).is_ok()) {}
        });
        let log = Some(thread::spawn(|| relay_log(stderr)));
        let requests = process.stdin.take().map(BufWriter::new);
        Ok(Self { process, requests, replies, log, _files: files })
    }

    /// Runs a worker for each task, and replies with the blocks that they write to slot 0.
    pub(crate) fn run(&mut self, id: Id, slots: u32, cut: bool, tasks: &[Selection], stage: &[u8]) {
        self.send(|pipe| {
            write!(pipe, "run {id} {slots} {cut}\n{}", describe(tasks))?;
            frames::write_block(pipe, &[stage])?;
            frames::write_end(pipe)
        });
    }

    /// Makes a part from the blocks of each slot.
    pub(crate) fn put(&mut self, id: Id, slots: &[Vec<Vec<u8>>]) {
        self.send(|pipe| {
            writeln!(pipe, "put {id} {}", slots.len())?;
            slots.iter().try_for_each(|blocks| {
                blocks.iter().try_for_each(|block| frames::write_block(pipe, &[block]))?;
                frames::write_end(pipe)
            })
        });
    }

    /// Replies with each task's blocks in turn.
    pub(crate) fn fetch(&mut self, id: Id, tasks: &[Selection]) {
        self.send(|pipe| write!(pipe, "fetch {id}\n{}", describe(tasks)));
    }

    pub(crate) fn free(&mut self, id: Id) {
        self.send(|pipe| writeln!(pipe, "free {id}"));
    }

    /// A broken pipe closes the requests, and [`Self::receive`] then finds out why it broke.
    fn send(&mut self, write: impl FnOnce(&mut BufWriter<ChildStdin>) -> io::Result<()>) {
        self.requests.take_if(|pipe| write(pipe).and_then(|()| pipe.flush()).is_err());
    }

    pub(crate) fn receive(&mut self, context: &Context) -> Result<(Id, Reply)> {
        loop {
            context.take_error()?;
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let log = self.stop();
        Err(Error::new(ErrorKind::Cluster, format_args!("spark-submit has exited:\n{log}")))
    }

    /// Returns the end of Spark's log.
    fn stop(&mut self) -> String {
        let Some(log) = self.log.take() else { return String::new() };
        self.requests = None;
        let (pid, asked) = (Pid::from_child(&self.process), Instant::now());
        // Until it is reaped, its id cannot pass to another group.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while matches!(waitid(WaitId::Pid(pid), peek), Ok(None)) && asked.elapsed() < GRACE {
            self.replies.try_iter().for_each(drop);
            thread::sleep(POLL);
        }
        _ = kill_process_group(pid, Signal::KILL);
        _ = self.process.wait();
        log.join().unwrap_or_default()
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        self.stop();
    }
}

fn describe(tasks: &[Selection]) -> String {
    let mut text = format!("{}\n", tasks.len());
    for selection in tasks {
        for (part, slots) in selection {
            _ = write!(text, "{part} {} {} ", slots.start, slots.end);
        }
        text.push('\n');
    }
    text
}

/// Passes over other lines, which a JVM or a site's wrapper script may print.
fn read_reply(pipe: &mut impl BufRead) -> Option<(Id, Reply)> {
    loop {
        let line = pipe.split(b'\n').next()?.ok()?;
        let line = String::from_utf8_lossy(&line);
        let ["flume", kind, id, number] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        let mut payload = || frames::read_bytes(pipe, number.parse().ok()?).ok();
        let reply = match kind {
            "progress" => Reply::Progress { tasks: number.parse().ok()? },
            "done" => Reply::Done { cores: number.parse().ok()? },
            "block" => Reply::Block(payload()?),
            "failed" => Reply::Failed(String::from_utf8_lossy(&payload()?).into_owned()),
            _ => continue,
        };
        return Some((id.parse().ok()?, reply));
    }
}

/// Turns Spark's log into `tracing` events, and returns its last lines less their stack frames.
fn relay_log(stderr: ChildStderr) -> String {
    let mut kept = VecDeque::new();
    let mut has_warned = false;
    for line in BufReader::new(stderr).split(b'\n').map_while(io::Result::ok) {
        let line = String::from_utf8_lossy(&line).into_owned();
        tracing::debug!(target: "flume::spark", "{line}");
        // A busy cluster is worth waiting for, but a silent wait looks like a hang.
        if !has_warned && line.contains("has not accepted any resources") {
            has_warned = true;
            eprintln!(
                "flume: waiting for Spark executors; the cluster is busy, or no worker has the \
                 cores and memory that were asked for"
            );
        }
        if !line.starts_with('\t') && !line.contains(" INFO ") {
            kept.push_back(line);
            kept.drain(..kept.len().saturating_sub(LOG_LINES_KEPT));
        }
    }
    Vec::from(kept).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_found_among_other_output() {
        let mut pipe =
            &b"Picked up \xff\nflume block 3 4\na\nb\n\nflume done 3 8\nflume block 4 9\n"[..];
        assert_eq!(read_reply(&mut pipe), Some((3, Reply::Block(b"a\nb\n".to_vec()))));
        assert_eq!(read_reply(&mut pipe), Some((3, Reply::Done { cores: 8 })));
        assert_eq!(read_reply(&mut pipe), None);
    }
}
