//! A running Spark application, and the line protocol that `java/Driver.java` documents.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tempfile::TempDir;

use super::messages;
use super::pipe;
use super::slots::{Id, Selection};
use super::submit::Submission;
use flume_core::stage::Context;
use flume_core::{Error, ErrorKind, Result};

/// How long a wait goes without looking for a cancellation.
const POLL: Duration = Duration::from_millis(50);
/// How long the JVM has to stop by itself.
const GRACE: Duration = Duration::from_secs(20);
const LOG_LINES_KEPT: usize = 12;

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
    /// Replies that came while another request was being waited for.
    put_aside: VecDeque<(Id, Reply)>,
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
        Ok(Self { process, requests, replies, put_aside: VecDeque::new(), log, _files: files })
    }

    /// Runs a worker for each task, and replies with the blocks that they write to slot 0.
    pub(crate) fn run(
        &mut self,
        id: Id,
        slots: u32,
        cut: bool,
        tasks: &[Selection],
        stage: &[u8],
    ) -> Result<()> {
        self.send(|requests| {
            write!(requests, "run {id} {slots} {cut}\n{}", describe(tasks))?;
            pipe::write_block(requests, &[stage])?;
            pipe::write_end(requests)
        })
    }

    /// Makes a part from the blocks of each slot.
    pub(crate) fn put(&mut self, id: Id, slots: &[Vec<Vec<u8>>]) -> Result<()> {
        self.send(|requests| {
            writeln!(requests, "put {id} {}", slots.len())?;
            slots.iter().try_for_each(|blocks| {
                blocks.iter().try_for_each(|block| pipe::write_block(requests, &[block]))?;
                pipe::write_end(requests)
            })
        })
    }

    /// Replies with each task's blocks in turn.
    pub(crate) fn fetch(&mut self, id: Id, tasks: &[Selection]) -> Result<()> {
        self.send(|requests| write!(requests, "fetch {id}\n{}", describe(tasks)))
    }

    pub(crate) fn free(&mut self, id: Id) -> Result<()> {
        self.send(|requests| writeln!(requests, "free {id}"))
    }

    /// A broken pipe is no error here, because [`Self::receive`] finds out why it broke.
    fn send(
        &mut self,
        write: impl FnOnce(&mut BufWriter<ChildStdin>) -> io::Result<()>,
    ) -> Result<()> {
        let Some(requests) = &mut self.requests else { return Ok(()) };
        let Err(cause) = write(requests).and_then(|()| requests.flush()) else { return Ok(()) };
        self.requests = None;
        if cause.kind() != io::ErrorKind::FileTooLarge {
            return Ok(());
        }
        let advice = "join with a large table instead of collecting it, or read it from a file";
        let message = format!("cannot send a stage's variables or items: {cause}; {advice}");
        Err(Error::new(ErrorKind::Cluster, message))
    }

    /// The next reply to the request `only`, or else to any. A failure of any request counts.
    pub(crate) fn receive(&mut self, context: &Context, only: Option<Id>) -> Result<(Id, Reply)> {
        if let Some(reply) = self.put_aside.pop_front_if(|_| only.is_none()) {
            return Ok(reply);
        }
        loop {
            context.take_error()?;
            match self.replies.recv_timeout(POLL) {
                Ok(reply @ (_, Reply::Failed(_))) => return Ok(reply),
                Ok(reply) if only.is_none_or(|id| id == reply.0) => return Ok(reply),
                Ok(reply) => self.put_aside.push_back(reply),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let log = self.stop();
        Err(messages::failure_of_spark(&format!("spark-submit has exited:\n{log}")))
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
fn read_reply(replies: &mut impl BufRead) -> Option<(Id, Reply)> {
    loop {
        let line = replies.split(b'\n').next()?.ok()?;
        let line = String::from_utf8_lossy(&line);
        let ["flume", kind, id, number] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        let mut payload = || pipe::read_bytes(replies, number.parse().ok()?).ok();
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
