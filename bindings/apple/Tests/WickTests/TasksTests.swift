// WICK_CASES also has the files of tasks/test/samples, whose expected.json has these results.
import Foundation
import Wick
import WickTasks
import XCTest

final class TasksTests: XCTestCase {
  private func sample(_ name: String) throws -> URL {
    URL(fileURLWithPath: try XCTUnwrap(ProcessInfo.processInfo.environment["WICK_CASES"]) + "/" + name)
  }

  func testAReplyIsStreamedAndCanBeTakenBack() throws {
    let chat = try Chat(contentsOf: sample("chat.pte"))
    var pieces: [String] = []
    let reply = try chat.send("Hello", sampling: Sampling(maxTokens: 4)) { pieces.append($0) }
    XCTAssertEqual(reply.tokens, [206, 386, 48, 48])
    XCTAssertEqual(pieces, ["\u{12}", " form", "Q", "Q"])
    XCTAssertEqual(chat.messages.map(\.text), ["Hello", reply.text])
    try chat.rewind(to: 1)
    let again = try chat.send(nil, sampling: Sampling(stop: ["mQ"]))
    XCTAssertEqual(again.text, "\u{12} for")
    XCTAssertEqual(again.cachedTokens, again.promptTokens.count - 1)
    XCTAssertEqual(try chat.complete("a") { _ in chat.cancel() }.finish, .cancelled)
    XCTAssertThrowsError(try chat.add(role: "user", text: "a\0b")) { XCTAssertEqual(($0 as? WickError)?.status, .invalidInput) }
  }

  func testTheTokenizerKeepsAText() throws {
    let tokenizer = try Tokenizer(contentsOf: sample("chat.pte"))
    XCTAssertEqual(try tokenizer.decode(tokenizer.encode("é\0🙂<|end|>")), "é\0🙂<|end|>")
    XCTAssertEqual(try tokenizer.encode("<|end|>", allowSpecial: true), [401])
  }

  func testAFileAndFedAudioGiveTheSameSegments() throws {
    let transcriber = try Transcriber(contentsOf: sample("whisper.pte"))
    let segments = try transcriber.transcribe(sample("tone.wav"))
    XCTAssertEqual(segments.map(\.srt), ["1\n00:00:00,240 --> 00:00:00,300\nthth\n\n"])
    let codes = try Data(contentsOf: sample("tone.wav")).withUnsafeBytes { Array($0.bindMemory(to: Int16.self)[22...]) }
    try transcriber.begin(language: "de")
    XCTAssertEqual(try transcriber.feed(codes.map { Float($0) / 32768 }, sampleRate: 16000), [])
    XCTAssertEqual(try transcriber.flush(), segments)
  }
}
