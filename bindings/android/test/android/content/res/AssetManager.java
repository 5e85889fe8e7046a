package android.content.res;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;

/** Stands in for Android's class on a desktop JVM. As in an APK, the assets are ranges of one file. */
public final class AssetManager {
  private final File apk;
  private final Map<String, long[]> ranges = new HashMap<>();
  private final Map<String, byte[]> compressed = new HashMap<>();

  public AssetManager(File apk) {
    this.apk = apk;
  }

  /** Appends an asset that starts {@code skew} bytes after a multiple of 16. */
  public void add(String name, byte[] contents, int skew) throws IOException {
    try (FileOutputStream out = new FileOutputStream(apk, true)) {
      out.write(new byte[(int) (16 - apk.length() % 16) + skew]);
      ranges.put(name, new long[] {apk.length(), contents.length});
      out.write(contents);
    }
  }

  public void addCompressed(String name, byte[] contents) {
    compressed.put(name, contents);
  }

  public InputStream open(String name) throws IOException {
    if (!compressed.containsKey(name)) throw new FileNotFoundException(name);
    return new ByteArrayInputStream(compressed.get(name));
  }

  public AssetFileDescriptor openFd(String name) throws IOException {
    if (!ranges.containsKey(name)) throw new FileNotFoundException(name);
    return new AssetFileDescriptor(new FileInputStream(apk), ranges.get(name)[0], ranges.get(name)[1]);
  }
}
