//! The process that an executor starts for one task: this same binary, diverted by `init`.

use std::any::{Any, type_name};
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::{process, thread};

use super::frames;
use super::inbox::Inbox;
use super::layout::Volume;
use super::messages::{self, Header, Order, Reads, Summary};
use super::parcel::{Contents, Parcel};
use flume_core::codec;
use flume_core::dataset::{Dataset, Slot};
use flume_core::lock;
use flume_core::options::{RunOptions, RunnerKind};
use flume_core::stage::STACK_SIZE;
use flume_core::stage::{Blame, Context, Failure, TaskQueue, Worker};
use flume_core::transform::Frame;
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind, Result};
use flume_io::ImportedItems;
use flume_io::Written;

const PIPE_BUFFER: usize = 64 << 10;

/// Runs a stage's body over this process's tasks.
type RunTask<'a> = dyn Fn(&dyn Fn(&Worker<'_>)) + 'a;

/// What generated code has in a worker: the variables, and the task to run with them.
pub struct Remote<'a> {
    parcels: &'static [Parcel],
    frame: Frame,
    run: &'a RunTask<'a>,
}

impl Remote<'_> {
    /// The variable at `index`.
    #[must_use]
    pub fn parcel(&self, index: usize) -> &'static Parcel {
        &self.parcels[index]
    }

    /// Runs the task.
    pub fn run(&self, body: &dyn Fn(&Worker<'_>)) {
        (self.run)(body);
    }

    /// Unpacks a transform's variables.
    pub fn frame(&self, parcel: &'static Parcel) -> Result<Frame, Failure> {
        let mut inner = Remote { parcels: &[], frame: Frame::default(), run: self.run };
        if let Contents::Frame(held) = &parcel.0 {
            for (restore, parcel) in held {
                inner.parcels = std::slice::from_ref(parcel);
                restore.resolve().map_err(Failure::of)?(&mut inner)?;
            }
        }
        Ok(inner.frame)
    }

    /// Puts a variable in the frame that is being unpacked.
    pub fn hold<T, R>(&mut self, index: usize, ty: Witness<T>, value: R) -> Result<(), Failure>
    where
        T: Any + Send + Sync,
        R: Any,
    {
        let Ok(value) = (Box::new(value) as Box<dyn Any>).downcast() else {
            let name = type_name::<T>();
            let message = format!("a worker cannot make a transform's `{name}`; box its closure");
            return Err(Failure::of(Error::new(ErrorKind::Config, message)));
        };
        self.frame.put(index, ty, *value, |_, _| {});
        Ok(())
    }
}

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
    let (mut input, pipe) = take_pipes().map_err(broken)?;
    let order = frames::read_block(&mut input).map_err(broken)?.unwrap_or_default();
    let order: &'static Order = Box::leak(codec::deserialize(&order)?);
    // A machine that lacks the folder can still run a job whose paths are absolute.
    _ = order.directory.as_ref().map(std::env::set_current_dir);
    let options = RunOptions {
        runner: RunnerKind::Spark,
        memory: order.memory,
        is_memory_set: true,
        processes: order.layout.tasks as usize,
        forced: order.forced,
        ..RunOptions::default()
    };
    let context = Arc::new(Context::new(options)?);
    context.storage.set_partitions(order.layout.division.partitions);
    context.storage.require_bytes();

    let (queue, inputs) = receive(order, task, &context, &mut input)?;
    // Nothing more is sent, so the read ends only when the executor has.
    thread::spawn(move || {
        _ = input.read(&mut [0]);
        process::exit(1)
    });

    let volumes = vec![Volume::default(); order.outputs.len()];
    let outbox = Arc::new(Mutex::new(Outbox { order, task, pipe, sequence: 0, volumes }));
    let outputs: Vec<_> = order.outputs.iter().map(|_| Dataset::empty(&context.storage)).collect();
    for (index, output) in outputs.iter().enumerate() {
        let outbox = Arc::clone(&outbox);
        output.forward_to(move |slot, records| {
            lock(&outbox).send(index, slot, records).map_err(broken)
        });
    }
    let run = |body: &dyn Fn(&Worker<'_>)| body(&Worker::new(&context, &queue, &inputs, &outputs));
    let mut remote = Remote { parcels: &order.parcels, frame: Frame::default(), run: &run };
    order.entry.resolve()?(&mut remote).map_err(Failure::into_error)?;
    context.take_error()?;

    let mut outbox = lock(&outbox);
    let summary = Summary {
        task,
        volumes: outbox.volumes.clone(),
        manifest: context.attached::<Written>().take_manifest()?.into(),
        metrics: queue.meter.metrics(),
        limits: messages::limits(&order.parcels).into_iter().cloned().collect(),
    };
    let mut bytes = Vec::new();
    codec::serialize(&summary, &mut bytes)?;
    outbox.close(&bytes).map_err(broken)
}

/// Reads all the task's input before any output is written, so neither pipe can stall the other.
fn receive(
    order: &Order,
    task: u32,
    context: &Context,
    input: &mut impl Read,
) -> Result<(TaskQueue, Vec<Dataset>)> {
    let mut blocks = std::iter::from_fn(|| frames::read_block(input).map_err(broken).transpose());
    match &order.reads {
        Reads::Splits(splits) => {
            blocks.try_for_each(|block| block.map(drop))?;
            Ok((TaskQueue::new(splits[task as usize].clone()), Vec::new()))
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
    order: &'static Order,
    task: u32,
    pipe: BufWriter<File>,
    sequence: u32,
    volumes: Vec<Volume>,
}

impl Outbox {
    fn send(&mut self, output: usize, slot: Slot, records: &[u8]) -> io::Result<()> {
        let Self { order, task, sequence, .. } = *self;
        self.sequence += 1;
        match slot {
            Slot::Partition(_) => self.volumes[output].partitioned += records.len() as u64,
            Slot::Order(_) => self.volumes[output].ordered += records.len() as u64,
        }
        let header =
            Header { dataset: order.outputs[output], part: order.part, task, sequence, slot };
        frames::write_number(&mut self.pipe, order.layout.slot(output, task, slot) as usize)?;
        frames::write_block(&mut self.pipe, &[&header.encode(), records])
    }

    fn close(&mut self, summary: &[u8]) -> io::Result<()> {
        frames::write_number(&mut self.pipe, 0)?;
        frames::write_block(&mut self.pipe, &[summary])?;
        frames::write_end(&mut self.pipe)
    }
}
