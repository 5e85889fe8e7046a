#!/usr/bin/env python3
"""Transcribes a recording. First make the model: wick convert openai/whisper-tiny whisper.pte"""

import argparse

import wick

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a converted Whisper model")
parser.add_argument("audio", help="a WAV, FLAC, MP3 or Ogg file")
arguments = parser.parse_args()

for segment in wick.Transcriber(arguments.model).transcribe(arguments.audio):
    print(f"[{segment.start:7.2f} {segment.end:7.2f}] {segment.text}")
