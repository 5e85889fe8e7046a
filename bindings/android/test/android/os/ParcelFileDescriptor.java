package android.os;

import java.io.FileDescriptor;
import java.lang.reflect.Field;

/** Stands in for Android's class on a desktop JVM. */
public final class ParcelFileDescriptor {
  private final FileDescriptor descriptor;

  public ParcelFileDescriptor(FileDescriptor descriptor) {
    this.descriptor = descriptor;
  }

  public int getFd() {
    try {
      Field number = FileDescriptor.class.getDeclaredField("fd");
      number.setAccessible(true);
      return number.getInt(descriptor);
    } catch (ReflectiveOperationException error) {
      throw new AssertionError(error);
    }
  }
}
