"""Chat, transcription and tokenizers, over the tasks library. None of it needs PyTorch or transformers."""

from .chat import Chat, Message, Reply
from .tokenizer import Tokenizer
from .transcriber import Segment, Transcriber

__all__ = ["Chat", "Message", "Reply", "Segment", "Tokenizer", "Transcriber"]
