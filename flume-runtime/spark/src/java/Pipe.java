package flume;

import java.io.IOException;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.util.LongAccumulator;
import org.apache.spark.util.TaskCompletionListener;
import scala.Tuple2;

/** One task: gives a worker its stage and all its input, then yields its blocks by slot. */
final class Pipe
    implements Function2<Integer, Iterator<byte[]>, Iterator<Tuple2<Integer, byte[]>>> {
  private static final long serialVersionUID = 1;

  private final String program;
  private final Broadcast<byte[]> stage;
  private final LongAccumulator finished;
  private final String driverPlatform = platform();

  Pipe(String program, Broadcast<byte[]> stage, LongAccumulator finished) {
    this.program = program;
    this.stage = stage;
    this.finished = finished;
  }

  private static String platform() {
    return System.getProperty("os.name") + " on " + System.getProperty("os.arch");
  }

  @Override
  public Iterator<Tuple2<Integer, byte[]>> call(Integer task, Iterator<byte[]> input)
      throws IOException {
    // The system would take a foreign binary for a shell script, and report a syntax error.
    if (!driverPlatform.equals(platform())) {
      throw new IOException(
          "the job was built for " + driverPlatform + ", but this executor runs " + platform()
              + "; build and start it on a machine like the executors");
    }
    TaskContext context = TaskContext.get();
    Worker worker = new Worker(program, task, context);
    context.addTaskCompletionListener((TaskCompletionListener) ended -> worker.close());
    worker.write(stage.value());
    // On the task's own thread, so that Spark sees a failed fetch as it was thrown.
    input.forEachRemaining(worker::write);
    worker.endInput();

    return new Iterator<Tuple2<Integer, byte[]>>() {
      private Tuple2<Integer, byte[]> upcoming = read();

      private Tuple2<Integer, byte[]> read() {
        Tuple2<Integer, byte[]> block = worker.read();
        if (block == null) {
          finished.add(1);
        }
        return block;
      }

      @Override
      public boolean hasNext() {
        return upcoming != null;
      }

      @Override
      public Tuple2<Integer, byte[]> next() {
        if (upcoming == null) {
          throw new NoSuchElementException();
        }
        Tuple2<Integer, byte[]> block = upcoming;
        upcoming = read();
        return block;
      }
    };
  }
}
