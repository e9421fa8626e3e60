package flume;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partition;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.PartitionCoalescer;
import org.apache.spark.rdd.PartitionGroup;
import org.apache.spark.rdd.RDD;
import scala.Option;

/**
 * Gives each task its ranges of slots from several parts, without moving a block.
 *
 * <p>The superclass only supplies scala.Serializable, which Spark 3 demands and Spark 4 lacks.
 */
final class Selection extends HashPartitioner implements PartitionCoalescer {
  private static final long serialVersionUID = 1;

  private final transient int[][] tasks;
  /** Where each part's slots start in the union of the parts. */
  private final transient Map<Integer, Integer> offsets = new HashMap<>();

  private Selection(int[][] tasks) {
    super(1);
    this.tasks = tasks;
  }

  /** Each task is a flat list of triples: a part, its first slot, and the slot after its last. */
  static JavaRDD<byte[]> of(Map<Integer, JavaRDD<byte[]>> parts, int[][] tasks) {
    Selection selection = new Selection(tasks);
    JavaRDD<byte[]> union = null;
    for (int[] task : tasks) {
      for (int i = 0; i < task.length; i += 3) {
        if (!selection.offsets.containsKey(task[i])) {
          JavaRDD<byte[]> part = parts.get(task[i]);
          selection.offsets.put(task[i], union == null ? 0 : union.getNumPartitions());
          union = union == null ? part : union.union(part);
        }
      }
    }
    Option<PartitionCoalescer> coalescer = Option.apply(selection);
    return union.rdd().coalesce(tasks.length, false, coalescer, null).toJavaRDD();
  }

  @Override
  public PartitionGroup[] coalesce(int count, RDD<?> union) {
    Partition[] slots = union.partitions();
    PartitionGroup[] groups = new PartitionGroup[count];
    for (int index = 0; index < count; index++) {
      int[] task = tasks[index];
      groups[index] = new PartitionGroup(Option.empty());
      for (int i = 0; i < task.length; i += 3) {
        for (int slot = task[i + 1]; slot < task[i + 2]; slot++) {
          append(groups[index].partitions(), slots[offsets.get(task[i]) + slot]);
        }
      }
    }
    return groups;
  }

  /** By reflection, because Scala 2.12 and 2.13 give the method different signatures. */
  private static void append(Object buffer, Partition slot) {
    try {
      buffer.getClass().getMethod("$plus$eq", Object.class).invoke(buffer, slot);
    } catch (ReflectiveOperationException cause) {
      throw new IllegalStateException(cause);
    }
  }
}
