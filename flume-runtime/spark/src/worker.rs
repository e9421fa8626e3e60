//! The process that an executor starts for one task: this same binary, diverted by `init`.

mod task_runner;

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::{process, thread};

use self::task_runner::TaskRunner;
use super::inbox::Inbox;
use super::messages::{self, Assignment, Header, Reads, Summary};
use super::pipe;
use super::slots::Volume;
use flume_core::choices::Choice;
use flume_core::codec;
use flume_core::dataset::{Dataset, Slot};
use flume_core::lock;
use flume_core::options::{RunOptions, RunnerKind};
use flume_core::stage::STACK_SIZE;
use flume_core::stage::{Blame, Context, TaskQueue};
use flume_core::{Error, ErrorKind, Result};
use flume_io::ImportedItems;
use flume_io::Written;
use flume_io::checkpoint::WindowRunner;

const PIPE_BUFFER: usize = 64 << 10;

/// Runs the task, tells the executor how it went, and exits.
pub(crate) fn serve(task: u32) -> ! {
    let work = thread::Builder::new().stack_size(STACK_SIZE);
    let work = work.spawn(move || Blame::catch(|| run_task(task)).flatten()).map_err(broken);
    let outcome = work.and_then(|work| work.join().expect("panics are caught"));
    process::exit(
        outcome.map_err(|error| eprintln!("{}", messages::complaint(error))).map_or(1, |()| 0),
    )
}

fn broken(cause: io::Error) -> Error {
    Error::new(ErrorKind::Cluster, format_args!("a worker cannot reach its executor: {cause}"))
}

/// Takes over stdin and stdout, so that a closure's `println!` goes to stderr and harms no block.
fn take_pipes() -> io::Result<(BufReader<File>, BufWriter<File>)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?.into();
    let output = io::stdout().as_fd().try_clone_to_owned()?.into();
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((
        BufReader::with_capacity(PIPE_BUFFER, input),
        BufWriter::with_capacity(PIPE_BUFFER, output),
    ))
}

fn run_task(task: u32) -> Result<()> {
    let (mut input, output) = take_pipes().map_err(broken)?;
    let assignment = pipe::read_block(&mut input).map_err(broken)?.unwrap_or_default();
    let assignment: &'static Assignment = Box::leak(codec::deserialize(&assignment)?);
    // A machine that lacks the folder can still run a job whose paths are absolute.
    _ = assignment.directory.as_ref().map(std::env::set_current_dir);
    assignment.store.clone().adopt();
    let mut forced = assignment.forced;
    // The driver has decided, since it knows the sizes of both sides.
    forced.set(Choice::BroadcastJoin, !assignment.code.joins.is_empty());
    let options = RunOptions {
        runner: RunnerKind::Spark,
        memory: assignment.memory,
        is_memory_set: true,
        processes: assignment.slot_map.tasks as usize,
        forced,
        ..RunOptions::default()
    };
    let context = Arc::new(Context::new(options)?);
    context.storage.set_partitions(assignment.slot_map.division.partitions);
    context.storage.require_bytes();

    let (queue, inputs) = receive(assignment, task, &context, &mut input)?;
    let frames_read = inputs.iter().map(Dataset::frames).sum();
    // Nothing more is sent, so the read ends only when the executor has.
    thread::spawn(move || {
        _ = input.read(&mut [0]);
        process::exit(1)
    });

    let volumes = vec![Volume::default(); assignment.outputs.len()];
    let outbox =
        Arc::new(Mutex::new(Outbox { assignment, task, pipe: output, sequence: 0, volumes }));
    let outputs: Vec<_> =
        assignment.outputs.iter().map(|_| Dataset::empty(&context.storage)).collect();
    for (index, output) in outputs.iter().enumerate() {
        let outbox = Arc::clone(&outbox);
        output.forward_to(move |slot, records| {
            lock(&outbox).send(index, slot, records).map_err(broken)
        });
    }
    let runner = TaskRunner::new(assignment, &context, &outputs, &queue.meter)?;
    match &assignment.reads {
        Reads::Windows(all, shares) => {
            let own =
                WindowRunner::new(&context, &queue, Arc::clone(all), shares[task as usize].clone());
            runner.run_windows(&assignment.code, &queue, &own)?;
        }
        _ => runner.run(&assignment.code, &queue, &inputs, None)?,
    }
    context.take_error()?;

    let mut outbox = lock(&outbox);
    let summary = Summary {
        task,
        frames_read,
        volumes: outbox.volumes.clone(),
        manifest: context.attached::<Written>().take_manifest(assignment.rank(task))?.into(),
        metrics: queue.meter.metrics(),
        limits: messages::limits(&assignment.code.variables).into_iter().cloned().collect(),
    };
    let mut bytes = Vec::new();
    codec::serialize(&summary, &mut bytes)?;
    outbox.close(&bytes).map_err(broken)
}

/// Reads all the task's input before any output is written, so neither pipe can stall the other.
fn receive(
    assignment: &Assignment,
    task: u32,
    context: &Context,
    input: &mut impl Read,
) -> Result<(TaskQueue, Vec<Dataset>)> {
    let mut blocks = std::iter::from_fn(|| pipe::read_block(input).map_err(broken).transpose());
    match &assignment.reads {
        Reads::Splits(splits) => {
            blocks.try_for_each(|block| block.map(drop))?;
            Ok((TaskQueue::new(splits[task as usize].clone()), Vec::new()))
        }
        Reads::Windows(..) => {
            blocks.try_for_each(|block| block.map(drop))?;
            Ok((TaskQueue::new(0..0), Vec::new()))
        }
        Reads::Items => {
            let batches = blocks.collect::<Result<_>>()?;
            let queue = TaskQueue::new(0..u64::MAX);
            queue.shared(|| ImportedItems::new(batches));
            Ok((queue, Vec::new()))
        }
        Reads::Datasets(numbers) => {
            let mut inbox = Inbox::new(&context.storage);
            blocks.try_for_each(|block| inbox.add(&block?))?;
            let sides: Vec<_> = numbers.iter().map(|_| Dataset::empty(&context.storage)).collect();
            inbox.deliver(&numbers.iter().copied().zip(&sides).collect::<Vec<_>>());
            Ok((TaskQueue::new(0..Dataset::task_count(&sides)), sides))
        }
    }
}

/// Sends the task's blocks to the executor as they are made.
struct Outbox {
    assignment: &'static Assignment,
    task: u32,
    pipe: BufWriter<File>,
    sequence: u32,
    volumes: Vec<Volume>,
}

impl Outbox {
    fn send(&mut self, output: usize, slot: Slot, records: &[u8]) -> io::Result<()> {
        let Self { assignment, task, sequence, .. } = *self;
        self.sequence += 1;
        self.volumes[output].add(assignment.slot_map.division, slot, records.len());
        let header = Header {
            dataset: assignment.outputs[output],
            part: assignment.part,
            task,
            sequence,
            slot,
        };
        pipe::write_number(&mut self.pipe, assignment.slot_map.slot(output, task, slot) as usize)?;
        pipe::write_block(&mut self.pipe, &[&header.encode(), records])
    }

    fn close(&mut self, summary: &[u8]) -> io::Result<()> {
        pipe::write_number(&mut self.pipe, 0)?;
        pipe::write_block(&mut self.pipe, &[summary])?;
        pipe::write_end(&mut self.pipe)
    }
}
