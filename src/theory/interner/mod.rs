//! Packs values of every sort into machine words, interning those that do not fit one.

mod scratch;

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::batch_eval::{FALSE, Lane, TRUE, UNDEFINED, decode_small_int};
use super::{Bits, Char, Int, Rational, Sort, Value};
use crate::runtime::ShardedIndex;

/// Integer lanes from here up are indices of interned big numbers.
pub(super) const FIRST_BIG_INT: Lane = 1 << 62;
/// A small rational is packed below [`FIRST_BIG_INT`]: its denominator in this many low bits, and
/// its numerator, offset by [`NUMERATOR_BIAS`], above them.
const DENOMINATOR_BITS: u32 = 24;
const NUMERATOR_BIAS: i64 = 1 << (61 - DENOMINATOR_BITS);

/// Gives each value of a sort exactly one [`Lane`], so that values are equal when their lanes are.
#[derive(Clone, Debug)]
pub struct ValueInterner {
    chars: Vec<Char>,
    spans: Vec<Span>,
    text_ids: ShardedIndex,
    values: Vec<Value>,
    value_ids: ShardedIndex,
    value_bytes: usize,
    buffer: Vec<Char>,
    /// The frozen interner below a scratch interner, whose ids and offsets start at `base_counts`.
    base: Option<Arc<ValueInterner>>,
    base_counts: Checkpoint,
    /// The hash of each string of a scratch interner.
    text_hashes: Vec<u32>,
    /// Computed strings longer than this are undefined, which bounds the memory of terms with very
    /// large outputs.
    pub max_text_len: usize,
}

/// A state of a [`ValueInterner`] that it can be rolled back to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkpoint {
    char_count: usize,
    text_count: usize,
    value_count: usize,
}

/// The offsets of a string's characters.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: u32,
    end: u32,
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }
}

impl Span {
    /// The span's part of `chars`, which start at `first_offset`; `None` if it lies before them.
    #[inline]
    fn slice_from(self, chars: &[Char], first_offset: usize) -> Option<&[Char]> {
        chars
            .get((self.start as usize).checked_sub(first_offset)?..self.end as usize - first_offset)
    }
}

impl Default for ValueInterner {
    fn default() -> Self {
        let mut interner = ValueInterner::new_empty();
        interner.intern_text(&[]);
        interner
    }
}

impl ValueInterner {
    /// The lane of the empty string.
    pub const EMPTY_TEXT: Lane = 0;

    fn new_empty() -> ValueInterner {
        ValueInterner {
            chars: Vec::new(),
            spans: Vec::new(),
            text_ids: ShardedIndex::default(),
            values: Vec::new(),
            value_ids: ShardedIndex::default(),
            value_bytes: 0,
            buffer: Vec::new(),
            base: None,
            base_counts: Checkpoint::default(),
            text_hashes: Vec::new(),
            max_text_len: 1 << 16,
        }
    }

    /// The lane of `value`, which has the sort `sort`.
    pub fn encode(&mut self, sort: Sort, value: &Value) -> Lane {
        match (sort, value) {
            (Sort::Bool, Value::Bool(boolean)) => {
                if *boolean {
                    TRUE
                } else {
                    FALSE
                }
            }
            (Sort::Int, Value::Int(int)) => self.encode_int(int),
            (Sort::String, Value::Text(text)) => self.intern_text(text),
            (Sort::BitVec(..=64), Value::Bits(bits)) => bits.to_u64().unwrap_or_default(),
            (Sort::Real, Value::Real(real)) => self.encode_real(real),
            _ => self.intern_value(value),
        }
    }

    /// The value in `lane`, or `None` if it is [`UNDEFINED`].
    pub fn decode(&self, sort: Sort, lane: Lane) -> Option<Value> {
        match sort {
            Sort::Bool => Some(Value::Bool(lane != FALSE)),
            Sort::BitVec(width @ ..=64) => Some(Value::Bits(Bits::new(lane, width))),
            _ if lane == UNDEFINED => None,
            Sort::Int => self.decode_int(lane).map(Value::Int),
            Sort::String => Some(Value::Text(self.get_text(lane).into())),
            Sort::Real => self.decode_real(lane).map(Value::Real),
            _ => Some(self.get_value(lane).clone()),
        }
    }

    /// The real number in `lane`, unless it is undefined.
    #[inline]
    pub fn decode_real(&self, lane: Lane) -> Option<Rational> {
        if lane >= FIRST_BIG_INT {
            return self.find_value(lane - FIRST_BIG_INT)?.as_real().cloned();
        }
        let numerator = (lane >> DENOMINATOR_BITS) as i64 - NUMERATOR_BIAS;
        let denominator = (lane % (1 << DENOMINATOR_BITS)).max(1) as i64;
        Some(Rational::from_reduced(numerator.into(), denominator.into()))
    }

    /// The lane of `real`.
    #[inline]
    pub fn encode_real(&mut self, real: &Rational) -> Lane {
        match real.numerator().to_i64().zip(real.denominator().to_i64()) {
            Some((numerator, denominator))
                if (-NUMERATOR_BIAS..NUMERATOR_BIAS).contains(&numerator)
                    && denominator < 1 << DENOMINATOR_BITS =>
            {
                ((numerator + NUMERATOR_BIAS) << DENOMINATOR_BITS | denominator) as Lane
            }
            _ => FIRST_BIG_INT + self.intern_value(&Value::Real(real.clone())),
        }
    }

    /// The interned value in a defined lane of a sort that is never packed.
    #[inline]
    pub fn get_value(&self, lane: Lane) -> &Value {
        self.find_value(lane).expect("the lane is an interned value")
    }

    #[inline]
    fn find_value(&self, id: Lane) -> Option<&Value> {
        match (id as usize).checked_sub(self.base_counts.value_count) {
            Some(index) => self.values.get(index),
            None => self.base.as_ref()?.values.get(id as usize),
        }
    }

    #[inline]
    fn find_span(&self, lane: Lane) -> Option<Span> {
        match (lane as usize).checked_sub(self.base_counts.text_count) {
            Some(index) => self.spans.get(index).copied(),
            None => self.base.as_ref()?.spans.get(lane as usize).copied(),
        }
    }

    /// The integer in `lane`, unless it is undefined.
    #[inline]
    pub fn decode_int(&self, lane: Lane) -> Option<Int> {
        match decode_small_int(lane) {
            Some(small) => Some(small.into()),
            None => self.find_value(lane.wrapping_sub(FIRST_BIG_INT))?.as_int().cloned(),
        }
    }

    /// The lane of `int`.
    #[inline]
    pub fn encode_int(&mut self, int: &Int) -> Lane {
        match int.to_i64().and_then(|small| decode_small_int(small as Lane)) {
            Some(small) => small as Lane,
            None => FIRST_BIG_INT + self.intern_value(&Value::Int(int.clone())),
        }
    }

    /// The string in `lane`; empty if it is undefined.
    #[inline]
    pub fn get_text(&self, lane: Lane) -> &[Char] {
        let text = match &self.base {
            None => self.spans.get(lane as usize).and_then(|span| span.slice_from(&self.chars, 0)),
            Some(base) => self.find_span(lane).and_then(|span| {
                span.slice_from(&self.chars, self.base_counts.char_count)
                    .or_else(|| span.slice_from(&base.chars, 0))
            }),
        };
        text.unwrap_or_default()
    }

    /// The lane of `text`, if it has been interned.
    #[inline]
    pub fn find_text(&self, text: &[Char]) -> Option<Lane> {
        self.lookup_text(short_hash(text), text)
    }

    /// The lane of `text`.
    pub fn intern_text(&mut self, text: &[Char]) -> Lane {
        let hash = short_hash(text);
        self.lookup_text(hash, text).unwrap_or_else(|| {
            let start = self.base_counts.char_count + self.chars.len();
            self.chars.extend_from_slice(text);
            self.insert_span(hash, start..start + text.len())
        })
    }

    /// The lane of the substring `range` of the string in `lane`, which shares its character
    /// storage.
    #[inline]
    pub fn intern_substring(&mut self, lane: Lane, range: Range<usize>) -> Lane {
        let source_text = self.get_text(lane);
        if range.is_empty() || range.len() == source_text.len() {
            return if range.is_empty() { Self::EMPTY_TEXT } else { lane };
        }
        let text = &source_text[range.clone()];
        let hash = short_hash(text);
        self.lookup_text(hash, text).unwrap_or_else(|| {
            let start = self.find_span(lane).map_or(0, |span| span.start as usize);
            self.insert_span(hash, start + range.start..start + range.end)
        })
    }

    /// The lane of the string that `write` produces; undefined if that is over `max_text_len`.
    #[inline]
    pub fn build_text(&mut self, write: impl FnOnce(&ValueInterner, &mut Vec<Char>)) -> Lane {
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.clear();
        write(self, &mut buffer);
        let addressable =
            self.base_counts.char_count + self.chars.len() + buffer.len() <= u32::MAX as usize;
        let lane = if addressable && buffer.len() <= self.max_text_len {
            self.intern_text(&buffer)
        } else {
            UNDEFINED
        };
        self.buffer = buffer;
        lane
    }

    /// The current state, for [`ValueInterner::rollback_to`].
    pub fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            char_count: self.chars.len(),
            text_count: self.spans.len(),
            value_count: self.values.len(),
        }
    }

    /// Removes the values interned since `checkpoint`. Their lanes must not be used again.
    pub fn rollback_to(&mut self, checkpoint: Checkpoint) {
        debug_assert!(self.base.is_none());
        for id in checkpoint.text_count..self.spans.len() {
            let hash = short_hash(self.get_text(id as Lane));
            self.text_ids.remove(hash, id as u32);
        }
        for (id, value) in
            (checkpoint.value_count..).zip(self.values.drain(checkpoint.value_count..))
        {
            self.value_ids.remove(short_hash(&value), id as u32);
            self.value_bytes -= value.heap_bytes();
        }
        self.spans.truncate(checkpoint.text_count);
        self.chars.truncate(checkpoint.char_count);
    }

    /// The length of the longest interned string.
    pub fn longest_text_len(&self) -> usize {
        self.spans.iter().map(|span| (span.end - span.start) as usize).max().unwrap_or(0)
    }

    /// The heap size of the interner, in bytes.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.chars[..])
            + size_of_val(&self.spans[..])
            + size_of_val(&self.values[..])
            + self.value_bytes
            + self.text_ids.heap_bytes()
            + self.value_ids.heap_bytes()
    }

    #[inline]
    fn lookup_text(&self, hash: u32, text: &[Char]) -> Option<Lane> {
        let find_own = |interner: &ValueInterner| {
            interner.text_ids.find(hash, |id| interner.get_text(id.into()) == text)
        };
        self.base.as_deref().and_then(find_own).or_else(|| find_own(self)).map(Lane::from)
    }

    fn insert_span(&mut self, hash: u32, span: Range<usize>) -> Lane {
        let id = (self.base_counts.text_count + self.spans.len()) as u32;
        self.spans.push(span.into());
        self.text_ids.insert(hash, id);
        if self.base.is_some() {
            self.text_hashes.push(hash);
        }
        id.into()
    }

    fn intern_value(&mut self, value: &Value) -> Lane {
        let hash = short_hash(value);
        let find_own = |interner: &ValueInterner| {
            interner.value_ids.find(hash, |id| interner.get_value(id.into()) == value)
        };
        if let Some(id) = self.base.as_deref().and_then(find_own).or_else(|| find_own(self)) {
            return id.into();
        }
        let id = (self.base_counts.value_count + self.values.len()) as u32;
        self.value_bytes += value.heap_bytes();
        self.values.push(value.clone());
        self.value_ids.insert(hash, id);
        id.into()
    }
}

/// A 32-bit hash that is stored beside an id, so that resizing a table never reads the keys again.
#[inline]
pub fn short_hash<T: std::hash::Hash + ?Sized>(key: &T) -> u32 {
    let hash = FixedState::default().hash_one(key);
    (hash ^ (hash >> 32)) as u32
}
