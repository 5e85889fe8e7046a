package wick;

import static wick.Tests.bytes;
import static wick.Tests.equal;
import static wick.Tests.file;
import static wick.Tests.refused;
import static wick.Tests.thrown;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ShortBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** On the samples of tasks/test, whose expected.json has these results. */
final class TasksTest {
  private static final String CUE = "1\n00:00:00,240 --> 00:00:00,300\nthth\n\n";

  private TasksTest() {}

  private static Chat chat() {
    return Chat.open(new Options(), Source.file(file("chat.pte")));
  }

  static void testAReplyIsStreamedAndCanBeTakenBack() {
    try (Chat chat = chat()) {
      List<String> pieces = new ArrayList<>();
      Reply reply = chat.send("Hello", new Sampling().maxTokens(4), pieces::add);
      equal(reply.tokens, new int[] {206, 386, 48, 48});
      equal(String.join("|", pieces), "\u0012| form|Q|Q");
      equal(reply.finish, Reply.Finish.MAX_TOKENS);
      equal(chat.getMessages().get(1).text, reply.text);
      chat.rewind(1);
      Reply again = chat.send(null, new Sampling().stop("mQ"), piece -> {});
      equal(again.text, "\u0012 for");
      equal(again.cachedTokens, again.promptTokens.length - 1);
      refused(WickException.Status.INVALID_INPUT, "top_p", () -> chat.complete("a", new Sampling().topP(2), piece -> {}));
    }
  }

  static void testAReplyCanBeCancelledOrClosedAsItComes() {
    Chat chat = chat();
    equal(chat.send("Hello", new Sampling(), piece -> chat.cancel()).finish, Reply.Finish.CANCELLED);
    thrown(IllegalStateException.class, "closed", () -> chat.send("Hello", new Sampling(), piece -> chat.close()));
    chat.cancel();
    chat.close();
  }

  static void testAnotherTemplateAndTheTokenizer() {
    Source model = Source.file(file("chat.pte"));
    Source template = Source.buffer(ByteBuffer.wrap("{{ messages[0].content }}".getBytes(StandardCharsets.UTF_8)));
    try (Chat chat = Chat.open(new Options(), model, null, null, template); Tokenizer tokenizer = Tokenizer.load(model)) {
      String text = "é🙂<|end|>";
      chat.add("system", text);
      equal(chat.send(null, new Sampling().maxTokens(1), piece -> {}).promptTokens, tokenizer.encode(text));
      equal(tokenizer.decode(tokenizer.encode(text)), text);
      equal(tokenizer.encode("<|end|>", false, true), new int[] {401});
    }
  }

  static void testAFileAndFedAudioGiveTheSameSegments() throws IOException {
    try (Transcriber transcriber = Transcriber.open(new Options(), Source.file(file("whisper.pte")))) {
      List<Segment> segments = new ArrayList<>();
      transcriber.transcribe(Source.file(file("tone.wav")), null, segments::add);
      equal(segments.get(0).srt, CUE);
      equal(segments.get(0).start, 0.24);

      ShortBuffer codes = ByteBuffer.wrap(bytes("tone.wav")).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer();
      float[] samples = new float[4800];
      for (int i = 0; i < samples.length; ++i) samples[i] = codes.get(22 + i) / 32768f;
      transcriber.begin("de", 0);
      equal(transcriber.feed(samples, samples.length, 16000, 1).size(), 0);
      equal(transcriber.flush().get(0).srt, CUE);
      refused(WickException.Status.UNSUPPORTED, "not WAV",
          () -> transcriber.transcribe(Source.file(file("chat.pte")), null, segments::add));
    }
  }
}
