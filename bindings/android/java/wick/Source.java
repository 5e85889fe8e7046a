package wick;

import java.io.File;
import java.nio.ByteBuffer;

/** Where the bytes of a .pte or .ptd file are. They are used in place if they start at a multiple of 16 bytes. */
public final class Source {
  final byte[] path;
  final ByteBuffer buffer;
  final int descriptor;
  final long offset;
  final long size;

  private Source(byte[] path, ByteBuffer buffer, int descriptor, long offset, long size) {
    if (offset < 0 || size < 0) throw new IllegalArgumentException("an offset or a size may not be negative");
    this.path = path;
    this.buffer = buffer;
    this.descriptor = descriptor;
    this.offset = offset;
    this.size = size;
  }

  /** A file, which is mapped and must not change while the module is open. */
  public static Source file(File file) {
    return new Source(Native.encode(file.getPath()), null, -1, 0, 0);
  }

  /** Part of an open file, which may be closed once the module has loaded. A size of 0 means to the end. */
  public static Source descriptor(int descriptor, long offset, long size) {
    return new Source(null, null, descriptor, offset, size);
  }

  /** The remaining bytes. A direct buffer is shared, and must not change while the module is open. */
  public static Source buffer(ByteBuffer bytes) {
    return new Source(null, Buffers.remainingOf(bytes), -1, 0, bytes.remaining());
  }
}
