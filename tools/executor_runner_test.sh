#!/usr/bin/env bash
# executor_runner as a user meets it, on the README's example. Usage: executor_runner_test.sh RUNNER
set -euo pipefail
runner=$PWD/$1
example=$PWD/examples/denoise
testdata=$PWD/test/api/testdata
cd "$(mktemp -d "$TEST_TMPDIR/runnerXXXXXX")"
cp "$example"/{denoiser.pte,noisy.wav} .
cp "$example/denoised_by_pytorch.wav" pytorch.wav

# expect STATUS PATTERN ARGUMENT...: the runner ends with that status, and says something that matches.
expect() {
  local wanted=$1 pattern=$2 status=0 said
  shift 2
  said=$("$runner" --model_path denoiser.pte "$@" 2>&1) || status=$?
  [[ $status == "$wanted" && $said =~ $pattern ]] && return
  echo "executor_runner $*: wanted status $wanted and '$pattern', but got $status and: ${said:0:2000}"
  exit 1
}

wrote() { # BASE FILE...: exactly these files start with BASE.
  local found
  found=$(compgen -G "$1*" | sort | xargs) || true
  [[ $found == "${*:2}" ]] || { echo "wanted the files '${*:2}', but found '$found'" && exit 1; }
}

# The result is PyTorch's, with the optimizer and without, and each output format holds it exactly.
expect 0 'Output 0 matches' --inputs noisy.wav --expected pytorch.wav
expect 0 'Output 0 matches' --inputs noisy.wav --expected pytorch.wav --reference
expect 1 'Output 0 differs in' --inputs noisy.wav --expected noisy.wav
for format in bin npy wav; do
  expect 0 '^Output 0: float32\[1, [0-9]+\] \[.*, \.\.\., ' --inputs noisy.wav --output_file out --output_format $format
  expect 0 'the largest error is 0$' --inputs noisy.wav --expected out-0.$format
done
wrote out out-0.bin out-0.npy out-0.wav

expect 0 '^$' --print_output none
expect 0 'load: .*median: .*90th percentile: .*peak memory: ' --inputs noisy.wav --num_executions 3
expect 0 'us/call.*100\.0%' --inputs noisy.wav --profile --trace trace.json
grep -q '"ph": "X"' trace.json

# The last step of a dump is the output, and a dump never goes over another.
expect 0 '^$' --inputs noisy.wav --reference --dump steps --print_output none
last=$(tail -n 1 steps/index.tsv)
[[ $last =~ ^[0-9]{6}-0\.npy.forward.[0-9]+.[a-zA-Z].*float32\[1,\ [0-9]+\].-0\.[0-9]+.0\.[0-9]+.0$ ]]
expect 0 'the largest error is 0$' --inputs noisy.wav --reference --expected "steps/${last%%.npy*}.npy"
[[ $(compgen -G 'steps/*.npy' | wc -l) == $(($(wc -l <steps/index.tsv) - 1)) ]]
expect 1 'needs a new or empty folder' --inputs noisy.wav --dump steps

# A bundle runs as its program, and raw bytes may start like any other kind of file.
expect 0 '^Output 0: float32\[3\] \[2, 3, 5\]$' --model_path "$testdata/bundled.bpte"
printf 'OggS12345678' >three.bin
expect 0 '^Output 0: ' --model_path "$testdata/bundled.bpte" --inputs three.bin

# A method that the optimizer cannot take gets one warning, however often it is called.
printf '%s\n' 'forward "" six.bin' 'forward "" six.bin' >twice
head -c 24 /dev/zero >six.bin
slow=(--model_path "$testdata/written_twice.pte" --calls twice --print_output none)
expect 0 '^executor_runner: warning: forward runs as written, and so slowly, because [^:]*written twice$' "${slow[@]}"
expect 0 '^$' "${slow[@]}" --reference

# Files go by name, unless the whole word is the path of one. These hold float32 [1, 2] and [3, 4].
printf '\0\0\x80\x3f\0\0\0\x40' | tee a.bin >gain=b.bin
printf '\0\0\x40\x40\0\0\x80\x40' >c.bin
named=(--model_path "$testdata/named.pte")
expect 0 'Output 1: float32\[2\] \[3, 8\] \(y\)' "${named[@]}" --inputs gain=c.bin,state.total=a.bin,x=a.bin
expect 0 'Output 1: float32\[2\] \[9, 16\]' "${named[@]}" --inputs c.bin,gain=b.bin,gain=c.bin
expect 1 'Output 0 was not compared.Output 1 differs' "${named[@]}" --inputs a.bin,a.bin,c.bin --expected y=c.bin
expect 1 "'z' is none of the names x, state.total, bias, gain" "${named[@]}" --inputs z=a.bin
expect 1 "two files for 'x'" "${named[@]}" --inputs a.bin,x=a.bin
expect 1 "no file for the input 'state.total'" "${named[@]}" --inputs x=a.bin
expect 1 'c.bin needs a name' "${named[@]}" --inputs x=a.bin,c.bin

noise() { "$runner" "${named[@]}" --method_name noise --seed "$1"; }
[[ $(noise 7) == "$(noise 7)" && $(noise 7) != "$(noise 8)" ]]

# The program's sample rate is that of its WAV files, whatever the inputs are.
{ head -c 24 noisy.wav && printf '\x44\xac\0\0\x88\x58\x01\0' && tail -c +33 noisy.wav; } >fast.wav
expect 1 'fast.wav is sampled at 44100 Hz, but the program takes 16000 Hz' --inputs fast.wav --output_file refused
expect 0 '^$' --inputs out-0.npy --output_file stored --output_format wav --print_output none
cmp -n 32 stored-0.wav out-0.wav

# Refusals name their cause and write nothing.
head -c 1000 noisy.wav >short.wav
head -c 1000 denoiser.pte >short.pte
expect 1 'short.wav: the WAV file is truncated' --inputs short.wav --output_file refused
printf 'fLaC and the rest' | tee music.wav >music.flac
expect 1 'music.flac: .* but a FLAC file; convert it' --inputs music.flac --output_file refused
expect 1 'music.wav: .* but a FLAC file; convert it' --inputs music.wav --output_file refused
expect 1 'denoiser.pte: .* but a .pte program' --inputs denoiser.pte --output_file refused
expect 1 'noisy.wav: not a .pte file, but a WAV file' --model_path noisy.wav --output_file refused
expect 1 'cannot read absent.npy' --inputs absent.npy --output_file refused
expect 1 'out-0.bin: as raw bytes: float32\[1, 960000\] takes' --inputs out-0.bin --output_file refused
expect 1 'is 2, but the method takes 1' --inputs noisy.wav,noisy.wav --output_file refused
expect 1 'backward' --method_name backward --output_file refused
expect 1 'absent.pte' --model_path absent.pte --output_file refused
expect 1 'truncated' --model_path short.pte --output_file refused
expect 1 'cannot write nowhere/out-0.bin' --inputs noisy.wav --output_file nowhere/out
expect 2 'needs --sample_rate' --model_path "$testdata/bundled.bpte" --output_file refused --output_format wav
expect 2 'unknown flag --fast' --fast
wrote refused

# A refused call does not stop the later ones.
cp noisy.wav "a b.wav"
printf '%s\n' 'forward call1 noisy.wav' 'forward call2' 'backward call3 noisy.wav' 'forward call4 "a b.wav"' >script
expect 1 'script:2: .*script:3: ' --calls script --print_output none
wrote call call1-0.bin call4-0.bin
cmp call1-0.bin call4-0.bin

expect 0 '^SERVER MODE DONE.SERVER MODE DONE$' --server_mode --inputs noisy.wav --output_file served <<<$'\ngo'
cmp served-0.bin out-0.bin
