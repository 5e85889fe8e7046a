package wick;

import java.nio.ByteBuffer;
import java.util.List;

/** Sources as native code takes them. One that is null has a descriptor of 0. */
final class Sources {
  final byte[][] paths;
  final ByteBuffer[] buffers;
  /** A descriptor, an offset and a size for each. */
  final long[] ranges;

  Sources(List<Source> sources) {
    paths = new byte[sources.size()][];
    buffers = new ByteBuffer[sources.size()];
    ranges = new long[3 * sources.size()];
    for (int i = 0; i < sources.size(); ++i) {
      Source source = sources.get(i);
      if (source == null) continue;
      paths[i] = source.path;
      buffers[i] = source.buffer;
      ranges[3 * i] = source.descriptor;
      ranges[3 * i + 1] = source.offset;
      ranges[3 * i + 2] = source.size;
    }
  }
}
