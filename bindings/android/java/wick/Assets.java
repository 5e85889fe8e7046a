package wick;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/** Loads models from inside an APK. This is the only class that needs Android. */
public final class Assets {
  private Assets() {}

  public static Module load(AssetManager assets, String program, String... dataFiles) throws IOException {
    return load(assets, new Options(), program, dataFiles);
  }

  /** Maps the assets. One that is stored compressed is read into memory. */
  public static Module load(AssetManager assets, Options options, String program, String... dataFiles)
      throws IOException {
    return open(assets, program, dataFiles,
        sources -> Module.load(options, sources[0], Arrays.copyOfRange(sources, 1, sources.length)));
  }

  public static Chat openChat(AssetManager assets, Options options, String model) throws IOException {
    return open(assets, model, new String[0], sources -> Chat.open(options, sources[0]));
  }

  public static Transcriber openTranscriber(AssetManager assets, Options options, String model) throws IOException {
    return open(assets, model, new String[0], sources -> Transcriber.open(options, sources[0]));
  }

  /** An asset's stream says how long it is. */
  private static ByteBuffer read(AssetManager assets, String name) throws IOException {
    try (InputStream stream = assets.open(name); ReadableByteChannel channel = Channels.newChannel(stream)) {
      ByteBuffer bytes = Buffers.allocate(stream.available());
      for (ByteBuffer rest = bytes.duplicate(); rest.hasRemaining(); ) {
        if (channel.read(rest) < 0) throw new EOFException(name + " ends early");
      }
      return bytes;
    }
  }

  private static <T> T open(AssetManager assets, String program, String[] dataFiles, Function<Source[], T> load)
      throws IOException {
    List<AssetFileDescriptor> opened = new ArrayList<>();
    try {
      Source[] sources = new Source[1 + dataFiles.length];
      for (int i = 0; i < sources.length; ++i) {
        String name = i == 0 ? program : dataFiles[i - 1];
        AssetFileDescriptor asset;
        try {
          asset = assets.openFd(name);
        } catch (FileNotFoundException compressedOrAbsent) {
          sources[i] = Source.buffer(read(assets, name));
          continue;
        }
        opened.add(asset);
        // A size of 0 would mean the rest of the APK.
        if (asset.getLength() == 0) throw new WickException(WickException.Status.INVALID_FILE, name + " is empty");
        sources[i] =
            Source.descriptor(asset.getParcelFileDescriptor().getFd(), asset.getStartOffset(), asset.getLength());
      }
      return load.apply(sources);
    } finally {
      for (AssetFileDescriptor asset : opened) asset.close();
    }
  }
}
