package flume;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.LongAccumulator;

/**
 * Builds RDDs of opaque blocks as the Rust process asks on stdin, and ends when stdin does.
 *
 * <p>A part is such an RDD, and a slot is one of its partitions. A request is a line of words:
 *
 * <pre>
 * run ID SLOTS CUT, tasks, blocks   pipe each task through a worker, which is given the one block
 *                                   first; shuffle into SLOTS slots; reply with slot 0
 * put ID SLOTS, blocks per slot     make a part from the driver's own blocks
 * fetch ID, tasks                   reply with the tasks' blocks
 * free ID                           forget a part
 * </pre>
 *
 * Tasks are a line with their count, then a line of PART FROM TO slot ranges for each. Blocks each
 * follow their length, and end with -1. A reply is the line "flume KIND ID NUMBER": progress (tasks
 * finished), block or failed (bytes that follow), or done (cores). Start-up has the ID 0.
 */
public final class Driver {
  private static final OutputStream REPLIES =
      new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
  private static final DataInputStream REQUESTS =
      new DataInputStream(new BufferedInputStream(System.in, 1 << 16));

  private final Map<Integer, JavaRDD<byte[]>> parts = new ConcurrentHashMap<>();
  private volatile JavaSparkContext spark;
  private String worker;

  private interface Work {
    void run() throws Exception;
  }

  /** Takes the worker's path and its memory budget in MiB. */
  public static void main(String[] arguments) throws InterruptedException {
    System.setOut(System.err);
    Driver driver = new Driver();
    driver.answer(0, () -> driver.start(arguments[0], Long.parseLong(arguments[1])));
    try {
      while (true) {
        driver.serve(readLine().split(" "));
      }
    } catch (IOException endOfRequests) {
      driver.stop();
    } catch (Throwable failure) {
      fail(0, failure);
      driver.stop();
    } finally {
      System.exit(0);
    }
  }

  private void start(String workerPath, long workerMib) {
    File file = new File(workerPath);
    // The Rust process cannot remove its folder if it is killed.
    file.getParentFile().deleteOnExit();
    Arrays.stream(file.getParentFile().listFiles()).forEach(File::deleteOnExit);
    SparkConf conf = new SparkConf();
    // Java serialization keeps every block that it has written, and runs out of heap.
    conf.set("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    conf.setIfMissing("spark.kryoserializer.buffer.max", "2047m");
    conf.setIfMissing("spark.driver.maxResultSize", "0");
    conf.setIfMissing("spark.shuffle.compress", "false");
    conf.setIfMissing("spark.shuffle.file.buffer", "256k");
    conf.setIfMissing("spark.ui.showConsoleProgress", "false");
    long workers = conf.getInt("spark.executor.cores", 1) * workerMib * 3 / 2;
    conf.setIfMissing("spark.executor.memoryOverhead", ownOverheadMib(conf) + workers + "m");
    spark = new JavaSparkContext(conf);
    worker = file.getName();
    spark.addFile(file.toURI().toString());
    // Waits for executors, so that the count of cores means something.
    empty(spark.defaultParallelism()).count();
  }

  /** What Spark would allow an executor's JVM beyond its heap. */
  private static long ownOverheadMib(SparkConf conf) {
    double factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1);
    long share = (long) (factor * conf.getSizeAsMb("spark.executor.memory", "1g"));
    return Math.max(share, conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m"));
  }

  private void stop() throws InterruptedException {
    if (spark == null) {
      return;
    }
    // Workers must be gone before the Rust process removes what they have staged.
    spark.cancelAllJobs();
    for (int i = 0; i < 50 && hasRunningTasks(); i++) {
      Thread.sleep(100);
    }
    spark.stop();
  }

  private boolean hasRunningTasks() {
    return !spark.sc().isStopped()
        && Arrays.stream(spark.statusTracker().getExecutorInfos())
            .anyMatch(executor -> executor.numRunningTasks() > 0);
  }

  private void serve(String[] words) throws IOException {
    int id = Integer.parseInt(words[1]);
    if (words[0].equals("run")) {
      int[][] tasks = readTasks();
      byte[] stage = readBlocks().get(0);
      answer(id, () -> run(id, Integer.parseInt(words[2]), words[3].equals("true"), tasks, stage));
    } else if (words[0].equals("put")) {
      List<ArrayList<byte[]>> slots = new ArrayList<>();
      while (slots.size() < Integer.parseInt(words[2])) {
        slots.add(readBlocks());
      }
      parts.put(id, spark.parallelize(slots, slots.size()).flatMap(ArrayList::iterator));
    } else if (words[0].equals("fetch")) {
      int[][] tasks = readTasks();
      answer(id, () -> fetch(id, tasks));
    } else {
      parts.remove(id);
    }
  }

  private void run(int id, int slots, boolean cut, int[][] tasks, byte[] stage) throws Exception {
    LongAccumulator finished = spark.sc().longAccumulator();
    Pipe pipe = new Pipe(worker, spark.broadcast(stage), finished);
    boolean readsNoPart = Arrays.stream(tasks).allMatch(task -> task.length == 0);
    JavaRDD<byte[]> input = readsNoPart ? empty(tasks.length) : select(tasks);
    JavaRDD<byte[]> part =
        JavaPairRDD.fromJavaRDD(input.mapPartitionsWithIndex(pipe, false))
            .partitionBy(new HashPartitioner(slots))
            .values();
    parts.put(id, part);
    if (cut) {
      // With no lineage to rebuild it from, a second copy is what survives an executor.
      part.persist(StorageLevel.DISK_ONLY_2()).rdd().localCheckpoint();
      watch(id, part.countAsync(), finished);
      part.count(); // Only a blocking action completes the checkpoint.
      // Spark deletes a shuffle's files once the collector has found it unreachable.
      System.gc();
    }
    for (byte[] block : watch(id, select(new int[][] {{id, 0, 1}}).collectAsync(), finished)) {
      reply("block", id, block.length, block);
    }
  }

  private void fetch(int id, int[][] tasks) {
    JavaRDD<byte[]> blocks = select(tasks);
    for (int task = 0; task < tasks.length; task++) {
      for (byte[] block : blocks.collectPartitions(new int[] {task})[0]) {
        reply("block", id, block.length, block);
      }
    }
  }

  private JavaRDD<byte[]> select(int[][] tasks) {
    return Selection.of(parts, tasks);
  }

  private JavaRDD<byte[]> empty(int tasks) {
    return spark.parallelize(Collections.<byte[]>emptyList(), tasks);
  }

  private static <T> T watch(int id, JavaFutureAction<T> job, LongAccumulator finished)
      throws Exception {
    while (true) {
      try {
        return job.get(200, TimeUnit.MILLISECONDS);
      } catch (TimeoutException stillRunning) {
        reply("progress", id, finished.value());
      }
    }
  }

  /** Works on a thread of its own, so that independent stages run together. */
  private void answer(int id, Work work) {
    new Thread(
            () -> {
              try {
                work.run();
                reply("done", id, spark.defaultParallelism());
              } catch (Throwable failure) {
                fail(id, failure);
              }
            })
        .start();
  }

  private static void fail(int id, Throwable failure) {
    failure.printStackTrace();
    Throwable cause = failure instanceof ExecutionException ? failure.getCause() : failure;
    byte[] text = cause.toString().getBytes(StandardCharsets.UTF_8);
    reply("failed", id, text.length, text);
  }

  private static synchronized void reply(String kind, int id, long number, byte... payload) {
    try {
      String line = "\nflume " + kind + " " + id + " " + number + "\n";
      REPLIES.write(line.getBytes(StandardCharsets.UTF_8));
      REPLIES.write(payload);
      REPLIES.flush();
    } catch (IOException gone) {
      // The Rust process has ended, and so will this one when it sees the end of stdin.
    }
  }

  private static String readLine() throws IOException {
    StringBuilder line = new StringBuilder();
    for (int c = REQUESTS.readUnsignedByte(); c != '\n'; c = REQUESTS.readUnsignedByte()) {
      line.append((char) c);
    }
    return line.toString();
  }

  private static int[][] readTasks() throws IOException {
    int[][] tasks = new int[Integer.parseInt(readLine())][];
    for (int task = 0; task < tasks.length; task++) {
      String[] words = readLine().split(" ");
      tasks[task] =
          Arrays.stream(words).filter(w -> !w.isEmpty()).mapToInt(Integer::parseInt).toArray();
    }
    return tasks;
  }

  private static ArrayList<byte[]> readBlocks() throws IOException {
    ArrayList<byte[]> blocks = new ArrayList<>();
    for (int length = REQUESTS.readInt(); length >= 0; length = REQUESTS.readInt()) {
      byte[] block = new byte[length];
      REQUESTS.readFully(block);
      blocks.add(block);
    }
    return blocks;
  }
}
