// Speech to text.
import CWick
import Foundation
import Wick

/// A phrase of a recording; see `wick_segment`.
public struct Segment: Equatable, Sendable {
  public static let vttHeader = WICK_VTT_HEADER

  /// Seconds from the start of the recording.
  public let start: Double
  public let end: Double
  public let text: String
  public let language: String
  /// Its cue in an SRT file.
  public let srt: String
  /// Its cue in a VTT file, which starts with `vttHeader`.
  public let vtt: String
}

/// One recording at a time. Any thread may use it, and calls take turns. A language is a code such as "de", or nil for
/// that of the first speech.
public final class Transcriber: @unchecked Sendable {
  private let handle: OpaquePointer?
  private let turn = NSRecursiveLock()

  /// A Whisper model from `wick convert`.
  public init(contentsOf url: URL, threads: Int32 = 0) throws {
    var handle: OpaquePointer?
    try Lender.lending { lender in
      try check { wick_transcriber_open(lender.source(url), lender.options(threads: threads), &handle, $0) }
    }
    self.handle = handle
  }

  deinit { wick_transcriber_free(handle) }

  /// Reads an audio file. `onSegment` gets each as it comes.
  @discardableResult
  public func transcribe(_ url: URL, language: String? = nil, onSegment: (Segment) throws -> Void = { _ in }) throws
    -> [Segment]
  {
    try segments(after: { try begin(url, language, 0) }, onSegment)
  }

  /// Begins a recording that is fed. After `pause` seconds of quiet, unless 0, audio is transcribed at once.
  public func begin(language: String? = nil, pause: Float = 0) throws { try turn.holding { try begin(nil, language, pause) } }

  /// Takes interleaved samples from -1 to 1, and gives the segments that are ready.
  public func feed(_ samples: [Float], sampleRate: UInt32, channels: UInt32 = 1) throws -> [Segment] {
    guard channels > 0, samples.count % Int(channels) == 0 else {
      throw WickError(status: .invalidInput, description: "\(samples.count) samples are not frames of \(channels)")
    }
    let frames = samples.count / Int(channels)
    return try segments(after: { try check { wick_transcriber_feed(handle, samples, frames, sampleRate, channels, $0) } })
  }

  /// The segments of the rest of what was fed. More may be fed afterwards.
  public func flush() throws -> [Segment] { try segments(after: { try check { wick_transcriber_flush(handle, $0) } }) }

  /// Ends the recording. Its calls then throw, with the status `cancelled`.
  public func cancel() { wick_transcriber_cancel(handle) }

  private func begin(_ url: URL?, _ language: String?, _ pause: Float) throws {
    try Lender.lending { lender in
      var recording = wick_recording()
      (recording.struct_size, recording.pause) = (structSize(recording), pause)
      (recording.language, recording.file) = try (language.map(lender.string), lender.source(url))
      try check { wick_transcriber_begin(handle, &recording, $0) }
    }
  }

  private func segments(after call: () throws -> Void, _ onSegment: (Segment) throws -> Void = { _ in }) throws
    -> [Segment]
  {
    try turn.holding {
      try call()
      var segments: [Segment] = []
      var raw = wick_segment()
      raw.struct_size = structSize(raw)
      while true {
        try check { wick_transcriber_next(handle, &raw, $0) }
        guard let text = raw.text else { return segments }
        let segment = Segment(
          start: raw.start, end: raw.end, text: String(cString: text), language: String(cString: raw.language),
          srt: String(cString: raw.srt), vtt: String(cString: raw.vtt))
        segments.append(segment)
        try onSegment(segment)
      }
    }
  }
}
