//! Input text, with the name used for it in error messages.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::SyntaxError;
use super::limits::MAX_FILE_BYTES;

/// The text of an input. Errors are messages that start with its name.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The path as it was given, or `<stdin>`.
    pub name: String,
    /// The contents.
    pub text: String,
}

impl Source {
    /// Reads the file at `path`.
    pub fn read_file(path: &Path) -> Result<Source, String> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| format!("{name}: {error}"))?;
        Source::from_file(name, file)
    }

    /// Reads `file` to its end.
    pub fn from_file(name: String, file: File) -> Result<Source, String> {
        let expected_len = file.metadata().map_or(0, |metadata| metadata.len());
        let mut source = Source { name, text: String::new() };
        source.check_size_limit(usize::try_from(expected_len).unwrap_or(usize::MAX))?;
        let mut bytes = Vec::with_capacity(expected_len as usize + 1);
        let read = file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|error| format!("{}: {error}", source.name))?;
        source.append(&mut Source::create_decoder(), &bytes, true)?;
        Ok(source)
    }

    /// Creates the decoder for one input: UTF-8, or the encoding that a byte-order mark names.
    pub fn create_decoder() -> Decoder {
        UTF_8.new_decoder()
    }

    /// Decodes the next `bytes` of the input onto the text. `is_last` marks the end of the input.
    pub fn append(
        &mut self,
        decoder: &mut Decoder,
        bytes: &[u8],
        is_last: bool,
    ) -> Result<(), String> {
        self.check_size_limit(bytes.len())?;
        self.text
            .reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
        match decoder.decode_to_string_without_replacement(bytes, &mut self.text, is_last).0 {
            DecoderResult::InputEmpty => Ok(()),
            _ => {
                let offset = self.text.len();
                let cause = format!("this is not {} text", decoder.encoding().name());
                Err(self.format_error(&SyntaxError::new(offset..offset + 1, cause)))
            }
        }
    }

    /// Formats `error` with its line and column in this text.
    pub fn format_error(&self, error: &SyntaxError) -> String {
        error.render(&self.name, &self.text)
    }

    fn check_size_limit(&self, additional_bytes: usize) -> Result<(), String> {
        if additional_bytes > MAX_FILE_BYTES.saturating_sub(self.text.len()) {
            return Err(format!(
                "{}: the input is larger than the limit of {} MB",
                self.name,
                MAX_FILE_BYTES >> 20
            ));
        }
        Ok(())
    }
}
