package android.content.res;

import android.os.ParcelFileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;

/** Stands in for Android's class on a desktop JVM. */
public final class AssetFileDescriptor {
  private final FileInputStream file;
  private final ParcelFileDescriptor descriptor;
  private final long offset;
  private final long length;

  AssetFileDescriptor(FileInputStream file, long offset, long length) throws IOException {
    this.file = file;
    this.descriptor = new ParcelFileDescriptor(file.getFD());
    this.offset = offset;
    this.length = length;
  }

  public ParcelFileDescriptor getParcelFileDescriptor() {
    return descriptor;
  }

  public long getStartOffset() {
    return offset;
  }

  public long getLength() {
    return length;
  }

  public void close() throws IOException {
    file.close();
  }
}
