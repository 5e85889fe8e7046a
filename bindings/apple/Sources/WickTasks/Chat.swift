// A conversation with a language model.
import CWick
import Foundation
import Wick

/// How a reply's tokens are chosen, and when it ends; see `wick_sampling`. By default, always the likeliest.
public struct Sampling: Sendable {
  private let repetitionPenalty: Float, temperature: Float, topP: Float, minP: Float
  private let topK: UInt32, seed: UInt64, maxTokens: UInt64
  private let stop: [String]

  public init(
    repetitionPenalty: Float = 0, temperature: Float = 0, topK: UInt32 = 0, topP: Float = 0, minP: Float = 0,
    seed: UInt64 = 0, maxTokens: UInt64 = 0, stop: [String] = []
  ) {
    (self.repetitionPenalty, self.temperature, self.topP, self.minP) = (repetitionPenalty, temperature, topP, minP)
    (self.topK, self.seed, self.maxTokens, self.stop) = (topK, seed, maxTokens, stop)
  }

  fileprivate func lent(by lender: Lender) throws -> UnsafePointer<wick_sampling> {
    var raw = wick_sampling()
    (raw.repetition_penalty, raw.temperature, raw.top_p, raw.min_p) = (repetitionPenalty, temperature, topP, minP)
    (raw.struct_size, raw.top_k, raw.seed, raw.max_tokens) = (structSize(raw), topK, seed, maxTokens)
    let strings: [UnsafePointer<CChar>?] = try stop.map(lender.string)
    (raw.stop, raw.stop_count) = (lender.array(strings), stop.count)
    return lender.array([raw])
  }
}

/// A finished reply; see `wick_reply`.
public struct Reply: Sendable {
  /// As `wick_finish`. It is not an enum because the list may grow.
  public struct Finish: RawRepresentable, Hashable, Sendable {
    public let rawValue: Int32
    public init(rawValue: Int32) { self.rawValue = rawValue }

    public static let end = Finish(rawValue: Int32(WICK_FINISH_END))
    public static let stopString = Finish(rawValue: Int32(WICK_FINISH_STOP_STRING))
    public static let maxTokens = Finish(rawValue: Int32(WICK_FINISH_MAX_TOKENS))
    public static let contextFull = Finish(rawValue: Int32(WICK_FINISH_CONTEXT_FULL))
    public static let cancelled = Finish(rawValue: Int32(WICK_FINISH_CANCELLED))
  }

  public let text: String
  public let finish: Finish
  public let promptTokens: [Int32]
  public let tokens: [Int32]
  /// How many of the prompt's tokens the cache already held.
  public let cachedTokens: Int
  public let contextTokens: Int
  public let promptSeconds: Double
  public let tokensPerSecond: Double

  fileprivate init(text: String, _ raw: wick_reply) {
    let all = UnsafeBufferPointer(start: raw.tokens, count: raw.prompt_tokens + raw.reply_tokens)
    self.text = text
    finish = Finish(rawValue: raw.finish)
    (promptTokens, tokens) = (Array(all[..<raw.prompt_tokens]), Array(all[raw.prompt_tokens...]))
    (cachedTokens, contextTokens) = (raw.cached_tokens, raw.context_tokens)
    (promptSeconds, tokensPerSecond) = (raw.prompt_seconds, raw.tokens_per_second)
  }
}

/// Any thread may use it, and calls take turns.
public final class Chat: @unchecked Sendable {
  private let handle: OpaquePointer?
  private let turn = NSRecursiveLock()

  /// A file from another exporter needs the text files; see `wick_chat_options`.
  public init(
    contentsOf url: URL, dataFiles: [URL] = [], tokenizer: URL? = nil, tokenizerConfig: URL? = nil,
    chatTemplate: URL? = nil, threads: Int32 = 0
  ) throws {
    var handle: OpaquePointer?
    try Lender.lending { lender in
      var options = wick_chat_options()
      (options.struct_size, options.runtime) = (structSize(options), lender.options(threads: threads))
      (options.data_files, options.data_file_count) = (lender.sources(dataFiles), dataFiles.count)
      (options.tokenizer, options.tokenizer_config) = (lender.source(tokenizer), lender.source(tokenizerConfig))
      options.chat_template = lender.source(chatTemplate)
      try check { wick_chat_open(lender.source(url), &options, &handle, $0) }
    }
    self.handle = handle
  }

  deinit { wick_chat_free(handle) }

  /// Adds a user's message, if there is one, and replies. `onPiece` gets whole characters as they come.
  @discardableResult
  public func send(_ text: String?, sampling: Sampling = Sampling(), onPiece: (String) throws -> Void = { _ in })
    throws -> Reply
  {
    try reply(wick_chat_send, text, sampling, onPiece)
  }

  /// Continues a text, with no template and apart from the conversation.
  @discardableResult
  public func complete(_ prompt: String, sampling: Sampling = Sampling(), onPiece: (String) throws -> Void = { _ in })
    throws -> Reply
  {
    try reply(wick_chat_complete, prompt, sampling, onPiece)
  }

  /// Adds a message without a reply, such as one of the "system".
  public func add(role: String, text: String) throws {
    try Lender.lending { lender in
      let (role, text) = try (lender.string(role), lender.string(text))
      try turn.holding { try check { wick_chat_add(handle, role, text, $0) } }
    }
  }

  public var messages: [(role: String, text: String)] {
    turn.holding {
      var messages: [(role: String, text: String)] = []
      var raw = wick_message()
      raw.struct_size = structSize(raw)
      while wick_chat_message(handle, messages.count, &raw, nil) == WICK_OK {
        messages.append((String(cString: raw.role), text(raw.text, size: raw.size)))
      }
      return messages
    }
  }

  /// Keeps the first `count` messages. The cache still serves for them.
  public func rewind(to count: Int) throws { try turn.holding { try check { wick_chat_rewind(handle, count, $0) } } }

  /// Ends the running reply, which keeps its text so far.
  public func cancel() { wick_chat_cancel(handle) }

  private typealias Begin = (
    OpaquePointer?, UnsafePointer<CChar>?, UnsafePointer<wick_sampling>?, UnsafeMutablePointer<wick_error>?
  ) -> wick_status

  private func reply(_ begin: Begin, _ given: String?, _ sampling: Sampling, _ onPiece: (String) throws -> Void) throws
    -> Reply
  {
    try turn.holding {
      try Lender.lending { lender in
        let (given, sampling) = try (given.map(lender.string), sampling.lent(by: lender))
        try check { begin(handle, given, sampling, $0) }
      }
      var whole = ""
      while let piece = try nextPiece() {
        whole += piece
        try onPiece(piece)
      }
      var raw = wick_reply()
      raw.struct_size = structSize(raw)
      try check { wick_chat_reply(handle, &raw, $0) }
      return Reply(text: whole, raw)
    }
  }

  private func nextPiece() throws -> String? {
    var piece: UnsafePointer<CChar>?
    var size = 0
    try check { wick_chat_next(handle, &piece, &size, $0) }
    return piece.map { text($0, size: size) }
  }
}
