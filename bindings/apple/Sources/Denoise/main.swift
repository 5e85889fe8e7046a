// Runs the example's denoiser on a second of hiss. Usage: swift run Denoise MODEL.pte
import Foundation
import Wick

func decibels(_ audio: [Float]) -> Float { 10 * log10(audio.reduce(0) { $0 + $1 * $1 }) }

func fail(_ message: String) -> Never {
  FileHandle.standardError.write(Data("\(message)\n".utf8))
  exit(1)
}

guard CommandLine.arguments.count == 2 else { fail("usage: Denoise MODEL.pte") }
do {
  let hiss = (0..<16000).map { _ in Float.random(in: -0.1...0.1) }
  let module = try Module(contentsOf: URL(fileURLWithPath: CommandLine.arguments[1]))
  let outputs = try module.run([.tensor(Tensor(hiss, shape: [1, 16000]))])
  let quieter: [Float] = try outputs[0].tensor().elements()
  print("\(quieter.count) samples, \(Int(decibels(hiss) - decibels(quieter))) dB quieter")
} catch {
  fail("\(error)")
}
