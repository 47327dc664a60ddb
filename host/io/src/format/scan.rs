//! Reads text many bytes at a time: eight in a machine word, sixteen in a vector that every processor has, or 64 with
//! the widest instructions that this one has.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use weir_types::time::{SECONDS_PER_DAY, Timestamp};
use weir_types::{ColumnBuilder, TypeKind};
use wide::u8x16;

use super::scalar::Style;

/// The bytes from `at` on, with zeros for those past the end.
#[inline(always)]
pub(super) fn window<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
        let mut bytes = [0; N];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    match text.get(at..at + N).and_then(|bytes| bytes.first_chunk()) {
        Some(bytes) => *bytes,
        None => padded(text.get(at..).unwrap_or_default()),
    }
}

#[inline(always)]
pub(super) fn vector(text: &[u8], at: usize) -> u8x16 {
    u8x16::from_array(window(text, at))
}

/// Zero past the end.
#[inline(always)]
pub(super) fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

/// Where the first byte from `at` on is that a JSON string cannot simply hold: a quote, a backslash, or no printable ASCII.
#[inline(never)]
pub(super) fn end_of_plain_text(text: &[u8], at: usize) -> usize {
    #[inline(always)]
    fn find<S: Simd>(simd: S, text: &[u8], mut at: usize) -> usize {
        loop {
            let bytes = u8x64::from_slice(simd, &window::<64>(text, at));
            let stops =
                (bytes.simd_eq(b'"') | bytes.simd_eq(b'\\') | bytes.simd_lt(b' ') | bytes.simd_gt(0x7f))
                    .to_bitmask();
            if stops != 0 {
                return at + stops.trailing_zeros() as usize;
            }
            at += 64;
        }
    }
    dispatch!(Level::new(), simd => find(simd, text, at))
}

/// For each of the `N` times 64 bytes from `at` on, a bit for each that is one of `signs`. Also whether all are ASCII.
#[inline(never)]
pub(super) fn mark<const N: usize>(text: &[u8], at: usize, signs: [u8; 4]) -> ([u64; N], bool) {
    #[inline(always)]
    fn mark<S: Simd, const N: usize>(
        simd: S,
        text: &[u8],
        at: usize,
        [a, b, c, d]: [u8; 4],
    ) -> ([u64; N], bool) {
        let (mut marks, mut all) = ([0; N], u8x64::splat(simd, 0));
        for (block, marks) in marks.iter_mut().enumerate() {
            let bytes = u8x64::from_slice(simd, &window::<64>(text, at + 64 * block));
            *marks = (bytes.simd_eq(a) | bytes.simd_eq(b) | bytes.simd_eq(c) | bytes.simd_eq(d)).to_bitmask();
            all |= bytes;
        }
        (marks, all.simd_gt(0x7f).to_bitmask() == 0)
    }
    dispatch!(Level::new(), simd => mark(simd, text, at, signs))
}

const ONES: u64 = u64::MAX / 0xff;
const POWERS: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The top bit of each byte that is above 9. After the first such byte, it may be wrong.
#[inline(always)]
fn above_nine(word: u64) -> u64 {
    (word.wrapping_add(0x76 * ONES) | word) & (0x80 * ONES)
}

/// The value of the digits at `at`, up to eight, and how many they are.
#[inline(always)]
fn eight_digits(text: &[u8], at: usize) -> (u64, usize) {
    let word = u64::from_le_bytes(window(text, at)) ^ (u64::from(b'0') * ONES);
    let len = above_nine(word).trailing_zeros() / 8;
    let digits = word.unbounded_shl(64 - len * 8);
    // Each step joins neighbours, into numbers of two, four and eight digits.
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, len as usize)
}

/// An integer of up to 16 digits, the first of which is no needless zero, and where they end. More may follow.
#[inline(always)]
pub(super) fn integer(text: &[u8], at: usize) -> Option<(i64, usize)> {
    let is_negative = byte(text, at) == b'-';
    let start = if is_negative { at + 1 } else { at };
    let (mut value, mut len) = eight_digits(text, start);
    if len == 8 {
        let (more, more_len) = eight_digits(text, start + 8);
        (value, len) = (value * POWERS[more_len] + more, len + more_len);
    }
    let is_plain = len == 1 || (len > 1 && byte(text, start) != b'0');
    is_plain.then_some((if is_negative { -(value as i64) } else { value as i64 }, start + len))
}

/// The types that formats of text read here, if their values are written in the usual way.
pub(super) enum Usual {
    Text,
    Integer(RangeInclusive<i64>),
    Timestamp(Timestamps),
}

impl Usual {
    pub fn of(ty: &TypeKind, style: Style) -> Option<Self> {
        match *ty {
            TypeKind::Char(_) | TypeKind::VarChar(_) => Some(Self::Text),
            TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
                let is_instant = matches!(ty, TypeKind::TimestampLtz(_));
                Some(Self::Timestamp(Timestamps { style, precision, is_instant, day: None }))
            }
            _ => ty.integer_range().filter(|_| ty.is_integer()).map(Self::Integer),
        }
    }
}

pub(super) struct Timestamps {
    style: Style,
    precision: u8,
    is_instant: bool,
    /// The last date with the separator after it, and its first second. The next is nearly always the same.
    day: Option<(u128, i64)>,
}

impl Timestamps {
    const DATE_LEN: usize = "2024-01-31 ".len();

    /// Gives the timestamp at `at`, and where it ends. More may follow.
    #[inline(always)]
    pub fn read(&mut self, text: &[u8], at: usize) -> Option<(Timestamp, usize)> {
        let date = u128::from_le_bytes(window(text, at)) & ((1 << (8 * Self::DATE_LEN)) - 1);
        let midnight = match self.day {
            Some((known, midnight)) if known == date => midnight,
            _ => self.learn(date)?,
        };
        let clock = u64::from_le_bytes(window(text, at + Self::DATE_LEN)) ^ u64::from_le_bytes(*b"00:00:00");
        if above_nine(clock) | (clock & 0x0000_ff00_00ff_0000) != 0 {
            return None;
        }
        let pairs = clock * 10 + (clock >> 8);
        let [hour, minute, second] = [0, 24, 48].map(|shift| (pairs >> shift & 0xff) as i64);
        let (mut end, mut subsec_nanos) = (at + Self::DATE_LEN + 8, 0);
        if byte(text, end) == b'.' {
            let (fraction, len) = eight_digits(text, end + 1);
            if len == 0 || len > self.precision.into() {
                return None;
            }
            (end, subsec_nanos) = (end + 1 + len, (fraction * POWERS[9 - len]) as u32);
        }
        let time = Timestamp { seconds: midnight + hour * 3600 + minute * 60 + second, subsec_nanos };
        let is_valid =
            hour < 24 && minute < 60 && second < 60 && (!self.is_instant || byte(text, end) == b'Z');
        is_valid.then_some((time, end + usize::from(self.is_instant)))
    }

    #[cold]
    fn learn(&mut self, date: u128) -> Option<i64> {
        let bytes = date.to_le_bytes();
        let (day, separator) = (&bytes[..Self::DATE_LEN - 1], bytes[Self::DATE_LEN - 1]);
        let midnight = super::scalar::day_of_timestamp(day).filter(|_| separator == self.style.separator)?
            * SECONDS_PER_DAY;
        self.day = Some((date, midnight));
        Some(midnight)
    }
}

/// What a decoder has taken off the front of a file's text: so many whole lines, each one row.
#[derive(Default)]
pub(crate) struct Lines {
    pub count: usize,
    pub bytes: usize,
}

impl Lines {
    /// Has `decode` take one line after another. It gets a line's start and gives the next one's, or declines.
    #[inline(always)]
    pub(super) fn take(
        max: usize,
        columns: &mut [ColumnBuilder],
        mut decode: impl FnMut(usize, &mut [ColumnBuilder]) -> Option<usize>,
    ) -> Self {
        let (mut lines, rows) = (Self::default(), columns.first().map_or(0, ColumnBuilder::len));
        while lines.count < max {
            let Some(next) = decode(lines.bytes, columns) else {
                columns.iter_mut().for_each(|column| column.truncate(rows + lines.count));
                break;
            };
            lines = Self { count: lines.count + 1, bytes: next };
        }
        lines
    }
}

/// Where the next line starts, if this one ends at `at`.
#[inline(always)]
pub(super) fn after_line_break(text: &[u8], at: usize) -> Option<usize> {
    match byte(text, at) {
        b'\n' => Some(at + 1),
        b'\r' => (byte(text, at + 1) == b'\n').then_some(at + 2),
        _ => None,
    }
}
