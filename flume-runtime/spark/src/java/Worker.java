package flume;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import scala.Tuple2;

/** The user's binary, run for one task. Both streams end with -1, so a cut one is noticed. */
final class Worker {
  private static final int BUFFER_BYTES = 1 << 16;
  private static final int STDERR_CHARS = 1 << 15;
  private static final int END = -1;

  private final File scratch;
  private final Process process;
  private final DataOutputStream input;
  private final DataInputStream output;
  private final StringBuffer lastWords = new StringBuffer();
  private final Thread stderrCopier;

  Worker(String program, int task, TaskContext context) throws IOException {
    scratch = Files.createTempDirectory(localDirectory(context), "flume-task-").toFile();
    String path = new File(SparkFiles.get(program)).getAbsolutePath();
    ProcessBuilder builder = new ProcessBuilder(path, "--flume-spark-task", Integer.toString(task));
    builder.environment().put("TMPDIR", scratch.getAbsolutePath());
    try {
      process = builder.start();
    } catch (IOException cause) {
      delete(scratch);
      throw new IOException("executors need the driver's system libraries: " + cause, cause);
    }
    input = new DataOutputStream(new BufferedOutputStream(process.getOutputStream(), BUFFER_BYTES));
    output = new DataInputStream(new BufferedInputStream(process.getInputStream(), BUFFER_BYTES));
    stderrCopier = background(this::copyStderr);
    // A thread that is blocked on a pipe does not notice that its task was killed.
    background(
        () -> {
          while (!exitsWithin(100)) {
            if (context.isInterrupted()) {
              process.destroyForcibly();
            }
          }
        });
  }

  void write(byte[] block) {
    try {
      input.writeInt(block.length);
      input.write(block);
    } catch (IOException cause) {
      throw failure();
    }
  }

  /** Leaves the pipe open: the worker takes its closing to mean that the executor has died. */
  void endInput() {
    try {
      input.writeInt(END);
      input.flush();
    } catch (IOException cause) {
      throw failure();
    }
  }

  /** Returns a slot and a block, or null after the last. */
  Tuple2<Integer, byte[]> read() {
    try {
      int slot = output.readInt();
      if (slot == END) {
        return null;
      }
      byte[] block = new byte[output.readInt()];
      output.readFully(block);
      return new Tuple2<>(slot, block);
    } catch (IOException cause) {
      throw failure();
    }
  }

  void close() {
    process.destroyForcibly();
    exitsWithin(5000);
    delete(scratch);
  }

  private RuntimeException failure() {
    String status = exitsWithin(5000) ? "exited with " + process.exitValue() : "closed its pipe";
    try {
      stderrCopier.join(1000);
    } catch (InterruptedException killed) {
      Thread.currentThread().interrupt();
    }
    return new IllegalStateException("the worker " + status + "\n" + lastWords);
  }

  private boolean exitsWithin(long milliseconds) {
    try {
      return process.waitFor(milliseconds, TimeUnit.MILLISECONDS);
    } catch (InterruptedException killed) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private void copyStderr() {
    char[] buffer = new char[4096];
    try (Reader text = new InputStreamReader(process.getErrorStream(), StandardCharsets.UTF_8)) {
      for (int length = text.read(buffer); length >= 0; length = text.read(buffer)) {
        System.err.print(new String(buffer, 0, length));
        lastWords.append(buffer, 0, length);
        lastWords.delete(0, Math.max(0, lastWords.length() - STDERR_CHARS));
      }
    } catch (IOException closed) {
      // The worker was killed.
    }
  }

  /** The executor's FLUME_TEMP_DIR, or else one of the folders that Spark itself spills to. */
  private static Path localDirectory(TaskContext context) throws IOException {
    String chosen = System.getenv("FLUME_TEMP_DIR");
    if (chosen == null || chosen.isEmpty()) {
      String[] folders = sparkDirectories().split("[,:]");
      chosen = folders[(int) (context.taskAttemptId() % folders.length)];
    }
    return Files.createDirectories(Paths.get(chosen));
  }

  /** As in Spark, the cluster manager's choice overrides the setting. */
  private static String sparkDirectories() {
    for (String name : new String[] {"LOCAL_DIRS", "SPARK_EXECUTOR_DIRS", "SPARK_LOCAL_DIRS"}) {
      if (System.getenv(name) != null) {
        return System.getenv(name);
      }
    }
    return SparkEnv.get().conf().get("spark.local.dir", System.getProperty("java.io.tmpdir"));
  }

  private static void delete(File file) {
    File[] entries = Files.isSymbolicLink(file.toPath()) ? null : file.listFiles();
    for (int i = 0; entries != null && i < entries.length; i++) {
      delete(entries[i]);
    }
    file.delete();
  }

  private static Thread background(Runnable work) {
    Thread thread = new Thread(work);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
