package wick;

import java.util.Arrays;
import java.util.Locale;

/** What a method takes or gives at one position. */
public final class Description {
  final Value.Kind kind;
  final DType dtype;
  final long[] shape;
  private final boolean dynamic;
  private final String name;

  Description(Value.Kind kind, DType dtype, boolean dynamic, long... shape) {
    this("", kind, dtype, dynamic, shape);
  }

  private Description(String name, Value.Kind kind, DType dtype, boolean dynamic, long[] shape) {
    this.name = name;
    this.kind = kind;
    this.dtype = dtype;
    this.dynamic = dynamic;
    this.shape = shape.clone();
  }

  static Description of(long method, int list, int index) {
    long[] fields = Native.describe(method, list, index);
    long[] shape = Arrays.copyOfRange(fields, 3, fields.length);
    String name = Native.decode(Native.name(method, list, index));
    return new Description(name, Value.Kind.values()[(int) fields[0]], DType.of(fields[1]), fields[2] != 0, shape);
  }

  /** The model's own, such as "wave" or "state.0.keys", or else the position, such as "2". */
  public String getName() {
    return name;
  }

  public Value.Kind getKind() {
    return kind;
  }

  public DType getDtype() {
    return dtype;
  }

  public long[] getShape() {
    return shape.clone();
  }

  /** Whether the shape is only an upper bound. */
  public boolean isDynamic() {
    return dynamic;
  }

  long byteCount() {
    long count = kind == Value.Kind.NONE ? 0 : dtype.getSize();
    for (long size : shape) {
      if (size < 0 || (size > 0 && count > Long.MAX_VALUE / size)) {
        throw new IllegalArgumentException("a size of " + this + " is negative or too large");
      }
      count *= size;
    }
    return count;
  }

  @Override
  public String toString() {
    String type = dtype.name().toLowerCase(Locale.ROOT);
    switch (kind) {
      case TENSOR:
        return type + (dynamic ? " up to " : " ") + Arrays.toString(shape);
      case NUMBER:
        return type + " number";
      default:
        return kind.name().toLowerCase(Locale.ROOT);
    }
  }
}
