package wick;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Direct buffers that hold exactly the bytes that native code is to see. */
final class Buffers {
  private Buffers() {}

  static ByteBuffer allocate(long size) {
    if (size > Integer.MAX_VALUE) {
      throw new WickException(WickException.Status.LIMIT_EXCEEDED, size + " bytes do not fit a ByteBuffer");
    }
    return ByteBuffer.allocateDirect((int) size).order(ByteOrder.nativeOrder());
  }

  static ByteBuffer copyOf(byte[] bytes) {
    return remainingOf(ByteBuffer.wrap(bytes));
  }

  /** The remaining bytes: shared if the buffer is direct, and copied if not. Its position does not move. */
  static ByteBuffer remainingOf(ByteBuffer buffer) {
    if (buffer.isDirect()) return buffer.slice();
    ByteBuffer copy = allocate(buffer.remaining());
    copy.duplicate().put(buffer.duplicate());
    return copy;
  }

  static byte[] toArray(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return bytes;
  }
}
