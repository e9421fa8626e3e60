//! One run in a process of its own, which pauses until its parent lets it go on.

use std::io::{self, BufRead, BufReader, Write as _};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use flume_runtime::ErrorKind;
use serde::{Deserialize, Serialize};

use crate::jobs::Table;
use crate::model::{Rows, Scope, Write};
use crate::proxy;
use crate::trap::{Fault, Trap};

const ASSIGNMENT: &str = "HISTORIES_RUN";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Run {
    Read(Scope),
    Write(Write, Option<Mishap>),
}

/// A number counts the calls that change files, from where the commit begins. On S3 it is three times
/// the count of writes, and in place of a full disk the reply is lost.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Mishap {
    FailsBeforeCommit,
    DiskFullAt(usize),
    KilledAt(usize),
    PausesAt(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Unstarted,
    Running,
    BeforeCommit,
    InCommit,
    Committed,
    Saw(Rows),
    Failed(ErrorKind, String),
    Killed,
    Crashed(String),
}

impl Status {
    pub fn is_final(&self) -> bool {
        !matches!(self, Self::Unstarted | Self::Running | Self::BeforeCommit | Self::InCommit)
    }
}

pub struct Process {
    input: ChildStdin,
    reports: Receiver<Status>,
    pub status: Status,
}

impl Process {
    /// Runs the calling test again, in which [`serve_parent`] then does the run.
    pub fn spawn(table: &Table, run: &Run) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(ASSIGNMENT, serde_json::to_string(&(table, run)).unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (input, (sender, reports)) = (child.stdin.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut other_text = String::new();
            for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
                match serde_json::from_str(&line) {
                    Ok(status) => _ = sender.send(status),
                    Err(_) => other_text += &line,
                }
            }
            // The parent listens no further if the run has said how it ended.
            let was_killed = child.wait().unwrap().signal() == Some(libc::SIGKILL);
            _ = sender.send(if was_killed { Status::Killed } else { Status::Crashed(other_text) });
        });
        Self { input, reports, status: Status::Unstarted }
    }

    /// Lets it go on if it has paused, and waits up to `patience` for its next pause or its end.
    pub fn advance(&mut self, patience: Duration) {
        if self.status != Status::Running {
            _ = writeln!(self.input);
        }
        self.status = self.reports.recv_timeout(patience).unwrap_or(Status::Running);
    }
}

/// Does the run that this process was started for, if there is one.
pub fn serve_parent() -> bool {
    let Ok(assignment) = env::var(ASSIGNMENT) else { return false };
    let (table, run): (Table, Run) = serde_json::from_str(&assignment).unwrap();
    let set_trap = |fault| Trap::set(table.parent.to_str().unwrap(), fault, table.can_exchange);
    let trap = Mutex::new(Some(set_trap(None)));
    let on_s3 = table.parent.starts_with("s3:").then(relay_requests);
    wait_for_parent();
    let ending = match run {
        Run::Read(scope) => table.read(scope).map(Status::Saw),
        Run::Write(write, mishap) => {
            let before_commit = || {
                pause(&Status::BeforeCommit);
                let fault = match mishap {
                    None => return Ok(()),
                    Some(Mishap::FailsBeforeCommit) => return Err(io::Error::other("it gave up")),
                    Some(Mishap::DiskFullAt(call)) => (call, Fault::Error(libc::ENOSPC)),
                    Some(Mishap::KilledAt(call)) => (call, Fault::Kill),
                    Some(Mishap::PausesAt(call)) => {
                        (call, Fault::Call(|| pause(&Status::InCommit)))
                    }
                };
                on_s3.as_ref().inspect(|next| *next.lock().unwrap() = Some(fault));
                trap.lock().unwrap().replace(set_trap(Some(fault))).map(Trap::release);
                Ok(())
            };
            table.write(&write, &before_commit).map(|()| Status::Committed)
        }
    };
    report(&ending.unwrap_or_else(|error| Status::Failed(error.kind(), error.to_string())));
    true
}

/// Sends this process's requests through a relay, and gives the place for the fault of a later one.
#[allow(unsafe_code)]
fn relay_requests() -> Arc<Mutex<Option<(usize, Fault)>>> {
    let (next, count) = (Arc::<Mutex<Option<(usize, Fault)>>>::default(), AtomicUsize::new(0));
    let fault = Arc::clone(&next);
    let relay = proxy::intercept(crate::server(), move |head, pass_on| {
        let fault = fault.lock().unwrap().filter(|_| head.starts_with('P'));
        match fault.filter(|(call, _)| count.fetch_add(1, Ordering::Relaxed) == call / 3) {
            None => {}
            Some((_, Fault::Error(_))) => return pass_on(head)[..0].to_owned(),
            Some((_, Fault::Call(action))) => action(),
            // SAFETY: the call takes no pointer.
            Some((_, Fault::Kill)) => _ = unsafe { libc::raise(libc::SIGKILL) },
        }
        pass_on(head)
    });
    // SAFETY: the other threads only wait, for this test or for a connection.
    unsafe { env::set_var("AWS_ENDPOINT", relay) };
    next
}

fn report(status: &Status) {
    eprintln!("{}", serde_json::to_string(status).unwrap());
}

fn pause(status: &Status) {
    report(status);
    wait_for_parent();
}

fn wait_for_parent() {
    if io::stdin().read_line(&mut String::new()).unwrap() == 0 {
        std::process::exit(1);
    }
}
