package wick;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** An input or an output, with its elements in row-major order. It does not depend on any module. */
public final class Value {
  /** As wick_kind. A number is a plain Python int, float or bool, and a string is UTF-8 bytes. */
  public enum Kind {
    TENSOR,
    NUMBER,
    NONE,
    STRING
  }

  public static final Value NONE = new Value(new Description(Kind.NONE, DType.UINT8, false), Buffers.allocate(0));

  final Description description;
  final ByteBuffer data;

  Value(Description description, ByteBuffer data) {
    if (description.byteCount() != data.capacity()) {
      throw new IllegalArgumentException(
          description + " takes " + description.byteCount() + " bytes, but got " + data.capacity());
    }
    this.description = description;
    this.data = data;
  }

  /**
   * A tensor of any dtype, from the remaining bytes of a buffer in native byte order. A direct buffer is shared, so one
   * value can be refilled for each call. Any other is copied.
   */
  public static Value tensor(DType dtype, ByteBuffer elements, long... shape) {
    if (dtype.getSize() > 1 && elements.order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException("the buffer is " + elements.order() + "; use order(ByteOrder.nativeOrder())");
    }
    return new Value(new Description(Kind.TENSOR, dtype, false, shape), Buffers.remainingOf(elements));
  }

  public static Value tensor(float[] elements, long... shape) {
    ByteBuffer data = Buffers.allocate(4L * elements.length);
    data.asFloatBuffer().put(elements);
    return tensor(DType.FLOAT32, data, shape);
  }

  public static Value tensor(double[] elements, long... shape) {
    ByteBuffer data = Buffers.allocate(8L * elements.length);
    data.asDoubleBuffer().put(elements);
    return tensor(DType.FLOAT64, data, shape);
  }

  public static Value tensor(int[] elements, long... shape) {
    ByteBuffer data = Buffers.allocate(4L * elements.length);
    data.asIntBuffer().put(elements);
    return tensor(DType.INT32, data, shape);
  }

  public static Value tensor(long[] elements, long... shape) {
    ByteBuffer data = Buffers.allocate(8L * elements.length);
    data.asLongBuffer().put(elements);
    return tensor(DType.INT64, data, shape);
  }

  public static Value tensor(boolean[] elements, long... shape) {
    ByteBuffer data = Buffers.allocate(elements.length);
    for (int i = 0; i < elements.length; ++i) data.put(i, (byte) (elements[i] ? 1 : 0));
    return tensor(DType.BOOL, data, shape);
  }

  public static Value number(long number) {
    return new Value(new Description(Kind.NUMBER, DType.INT64, false), Buffers.allocate(8).putLong(0, number));
  }

  public static Value number(double number) {
    return new Value(new Description(Kind.NUMBER, DType.FLOAT64, false), Buffers.allocate(8).putDouble(0, number));
  }

  public static Value number(boolean flag) {
    ByteBuffer data = Buffers.allocate(1).put(0, (byte) (flag ? 1 : 0));
    return new Value(new Description(Kind.NUMBER, DType.BOOL, false), data);
  }

  public static Value string(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    return new Value(new Description(Kind.STRING, DType.UINT8, false, bytes.length), Buffers.copyOf(bytes));
  }

  public Kind getKind() {
    return description.kind;
  }

  public DType getDtype() {
    return description.dtype;
  }

  public long[] getShape() {
    return description.getShape();
  }

  /** A view of the elements, whatever their dtype: direct, and in native byte order. */
  public ByteBuffer getData() {
    return data.duplicate().order(ByteOrder.nativeOrder());
  }

  /** Of FLOAT32, or the parts of COMPLEX64. */
  public float[] toFloatArray() {
    float[] elements = new float[data.capacity() / 4];
    dataOf(DType.FLOAT32, DType.COMPLEX64).asFloatBuffer().get(elements);
    return elements;
  }

  /** Of FLOAT64, or the parts of COMPLEX128. */
  public double[] toDoubleArray() {
    double[] elements = new double[data.capacity() / 8];
    dataOf(DType.FLOAT64, DType.COMPLEX128).asDoubleBuffer().get(elements);
    return elements;
  }

  public int[] toIntArray() {
    int[] elements = new int[data.capacity() / 4];
    dataOf(DType.INT32).asIntBuffer().get(elements);
    return elements;
  }

  public long[] toLongArray() {
    long[] elements = new long[data.capacity() / 8];
    dataOf(DType.INT64).asLongBuffer().get(elements);
    return elements;
  }

  public boolean[] toBooleanArray() {
    ByteBuffer bytes = dataOf(DType.BOOL);
    boolean[] elements = new boolean[bytes.capacity()];
    for (int i = 0; i < elements.length; ++i) elements[i] = bytes.get(i) != 0;
    return elements;
  }

  /** The text of a string. */
  public String toText() {
    if (getKind() != Kind.STRING) throw new IllegalStateException("expected a string, but the value is " + this);
    return Native.decode(Buffers.toArray(getData()));
  }

  @Override
  public String toString() {
    return description.toString();
  }

  private ByteBuffer dataOf(DType... accepted) {
    if (!Arrays.asList(accepted).contains(getDtype())) {
      throw new IllegalStateException("expected " + accepted[0] + ", but the value is " + this);
    }
    return getData();
  }
}
