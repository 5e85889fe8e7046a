/* Wick's tasks library: from text or audio to text, with the files that `wick convert` writes.
 *
 * It follows the conventions of wick/wick.h, and uses nothing else of Wick. All text is UTF-8. One thread at a time may
 * use a chat or a transcriber, and a second gets WICK_BUSY; only the two cancel functions may be called meanwhile.
 */
#ifndef WICK_TASKS_H_
#define WICK_TASKS_H_

#ifndef WICK_WICK_H_ /* Swift's module has the headers side by side, and includes that one first. */
#include "wick/wick.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this header is C. */

/* ---- Tokenizers ---- */

typedef struct wick_tokenizer wick_tokenizer; /* Immutable, so threads may share it. */

enum {
  WICK_ADD_SPECIAL = 1,  /* Encoding: add the tokens that the model expects around a text, such as [CLS]. */
  WICK_ALLOW_SPECIAL = 2 /* Encoding: a special token's spelling is that token. Decoding: spell special tokens. */
};

/* `source` is a tokenizer.json, or a converted model. Nothing refers to it afterwards. */
WICK_API wick_status wick_tokenizer_load(const wick_source* source, wick_tokenizer** tokenizer, wick_error* error);
/* NULL is allowed, as in each function that frees. */
WICK_API void wick_tokenizer_free(wick_tokenizer* tokenizer);
/* The caller passes `*tokens` or `*text`, which is NUL-terminated, to wick_tokenizer_free_result. */
WICK_API wick_status wick_tokenizer_encode(const wick_tokenizer* tokenizer, const char* text, size_t size,
                                           uint32_t flags, int32_t** tokens, size_t* count, wick_error* error);
WICK_API wick_status wick_tokenizer_decode(const wick_tokenizer* tokenizer, const int32_t* tokens, size_t count,
                                           uint32_t flags, char** text, size_t* size, wick_error* error);
WICK_API void wick_tokenizer_free_result(void* result);

/* ---- Chat ---- */

typedef struct wick_chat wick_chat; /* A language model, its cache, and one conversation. */

/* The three files are for a model from another exporter. Each takes the place of the model's own. */
typedef struct wick_chat_options {
  uint32_t struct_size;
  const wick_options* runtime;
  const wick_source* data_files; /* The model's .ptd files. */
  size_t data_file_count;
  const wick_source* tokenizer;        /* tokenizer.json */
  const wick_source* tokenizer_config; /* tokenizer_config.json, for "eos_token", "chat_template" and the like. */
  const wick_source* chat_template;    /* chat_template.jinja */
} wick_chat_options;

/* A field that is 0 is not used. The first five apply in this order. */
typedef struct wick_sampling {
  uint32_t struct_size;
  float repetition_penalty; /* Above 1, makes the tokens of the prompt and the reply so far less likely. */
  float temperature;        /* 0: always the likeliest token. */
  uint32_t top_k;           /* Only so many of the likeliest tokens. */
  float top_p;              /* Only the likeliest whose probabilities first add up to this. */
  float min_p;              /* Only those with this share of the likeliest one's probability. */
  uint64_t seed;
  uint64_t max_tokens;
  const char* const* stop; /* The reply ends before the first of these strings. */
  size_t stop_count;
} wick_sampling;

typedef int32_t wick_finish;
enum {
  WICK_UNFINISHED = 0,
  WICK_FINISH_END = 1, /* The model ended its reply. */
  WICK_FINISH_STOP_STRING = 2,
  WICK_FINISH_MAX_TOKENS = 3,
  WICK_FINISH_CONTEXT_FULL = 4,
  WICK_FINISH_CANCELLED = 5 /* By wick_chat_cancel, by a call that changes the conversation, or by an error. */
};

typedef struct wick_reply {
  uint32_t struct_size;
  wick_finish finish;
  const int32_t* tokens; /* The prompt's, and then the reply's. */
  size_t prompt_tokens;
  size_t cached_tokens; /* Those of the prompt that the cache already held. */
  size_t reply_tokens;  /* Without the token that ends a reply. */
  size_t context_tokens;
  double prompt_seconds;    /* Until the first token. */
  double tokens_per_second; /* After the first token, with sampling and text. 0 if there were none. */
} wick_reply;

typedef struct wick_message {
  uint32_t struct_size;
  const char* role;
  const char* text;
  size_t size;
} wick_message;

/* `options` may be NULL. Only `model` and the data files must outlive the call, as for wick_program_load. */
WICK_API wick_status wick_chat_open(const wick_source* model, const wick_chat_options* options, wick_chat** chat,
                                    wick_error* error);
WICK_API void wick_chat_free(wick_chat* chat);

/* Adds a user's message, unless `text` is NULL, and begins the reply, which joins the conversation as it is read.
 * A special token's spelling in a message is plain text. `sampling` may be NULL. If the conversation does not fit the
 * context, this gives WICK_LIMIT_EXCEEDED. A failure leaves the conversation as it was. */
WICK_API wick_status wick_chat_send(wick_chat* chat, const char* text, const wick_sampling* sampling,
                                    wick_error* error);
/* Begins to continue `prompt` instead, with no template and apart from the conversation. Special tokens are allowed. */
WICK_API wick_status wick_chat_complete(wick_chat* chat, const char* prompt, const wick_sampling* sampling,
                                        wick_error* error);
/* Computes the reply's next piece, which is whole characters and NUL-terminated, or NULL after the last. `size` may be
 * NULL. The pointers that this and the next two functions give are valid until the chat's next call. */
WICK_API wick_status wick_chat_next(wick_chat* chat, const char** piece, size_t* size, wick_error* error);
/* The latest reply, so far. */
WICK_API wick_status wick_chat_reply(wick_chat* chat, wick_reply* reply, wick_error* error);
/* WICK_NOT_FOUND past the last message. */
WICK_API wick_status wick_chat_message(wick_chat* chat, size_t index, wick_message* message, wick_error* error);
/* Adds a message without a reply. `role` is "system", "user", "assistant" or another that the template knows. */
WICK_API wick_status wick_chat_add(wick_chat* chat, const char* role, const char* text, wick_error* error);
/* Keeps the first `count` messages. The cache still serves for them. */
WICK_API wick_status wick_chat_rewind(wick_chat* chat, size_t count, wick_error* error);
/* Ends the reply, even within its prompt: wick_chat_next then gives NULL. The text so far stays. */
WICK_API void wick_chat_cancel(wick_chat* chat);

/* ---- Transcription ---- */

typedef struct wick_transcriber wick_transcriber; /* A Whisper model, and one recording at a time. */

typedef struct wick_recording {
  uint32_t struct_size;
  float pause;             /* Seconds of quiet after which audio is transcribed at once. 0: wait for 30 seconds. */
  const char* language;    /* A code such as "de". NULL: that of the first speech. */
  const wick_source* file; /* WAV, AIFF, FLAC, MP3, Ogg Vorbis or Ogg Opus. NULL: the audio will be fed. */
} wick_recording;

#define WICK_VTT_HEADER "WEBVTT\n\n"

typedef struct wick_segment {
  uint32_t struct_size;
  double start; /* Seconds from the start of the recording. */
  double end;
  const char* text; /* NULL if there is no segment. */
  const char* language;
  const char* srt; /* Its cue in an SRT file. */
  const char* vtt; /* Its cue in a VTT file, which starts with WICK_VTT_HEADER. */
} wick_segment;

/* `options` may be NULL. The transcriber is then ready to be fed. */
WICK_API wick_status wick_transcriber_open(const wick_source* model, const wick_options* options,
                                           wick_transcriber** transcriber, wick_error* error);
WICK_API void wick_transcriber_free(wick_transcriber* transcriber);

/* Drops what is left of the last recording, and begins another. `recording` may be NULL. A file is read as segments are
 * asked for: its descriptor may be closed at once, but its `data` must last until the next recording. */
WICK_API wick_status wick_transcriber_begin(wick_transcriber* transcriber, const wick_recording* recording,
                                            wick_error* error);
/* Takes `frames` times `channels` interleaved samples from -1 to 1, and transcribes each 30 seconds that they fill. */
WICK_API wick_status wick_transcriber_feed(wick_transcriber* transcriber, const float* samples, size_t frames,
                                           uint32_t sample_rate, uint32_t channels, wick_error* error);
/* Transcribes the rest of what was fed. More may be fed afterwards. */
WICK_API wick_status wick_transcriber_flush(wick_transcriber* transcriber, wick_error* error);
/* The next segment, whose pointers are valid until the next call. There is none at the end of a file, or when fed audio
 * has given all that it can so far. */
WICK_API wick_status wick_transcriber_next(wick_transcriber* transcriber, wick_segment* segment, wick_error* error);
/* Ends the recording: the running call, and those after it until the next recording, give WICK_CANCELLED. */
WICK_API void wick_transcriber_cancel(wick_transcriber* transcriber);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif

#endif /* WICK_TASKS_H_ */
