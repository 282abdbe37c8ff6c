//! Reads plain decimals, which are nearly all of a data file, in one pass.

const POWERS_OF_TEN: [f64; 20] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19,
];

/// A number such as `-12.5` at the start of some text.
pub(super) struct Decimal {
    pub value: f64,
    /// Its length in bytes.
    pub length: usize,
    /// The number of digits after the point.
    pub places: usize,
}

/// The decimal at the start of `text`, which does not take in an exponent.
#[inline(always)]
pub(super) fn leading(text: &str) -> Option<Decimal> {
    let bytes = text.as_bytes();
    let start = usize::from(bytes.first() == Some(&b'-'));
    let (mut length, mut mantissa) = digits(bytes, start, 0);
    let (whole, mut places) = (length - start, 0);
    if whole == 0 {
        return None;
    }
    if bytes.get(length) == Some(&b'.') {
        let first = length + 1;
        (length, mantissa) = eights(bytes, first, mantissa);
        (length, mantissa) = digits(bytes, length, mantissa);
        places = length - first;
    }
    if whole + places >= POWERS_OF_TEN.len() || mantissa > 1 << 53 {
        return Some(Decimal { value: text[..length].parse().ok()?, length, places });
    }
    // Both are exact, so one division rounds correctly (Clinger 1990).
    let magnitude = mantissa as i64 as f64 / POWERS_OF_TEN[places];
    Some(Decimal {
        value: f64::from_bits(magnitude.to_bits() | (start as u64) << 63),
        length,
        places,
    })
}

/// Appends the digits from `at` on to `mantissa`, and returns where they end.
#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, mut mantissa: u64) -> (usize, u64) {
    while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
        mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        at += 1;
    }
    (at, mantissa)
}

/// As [`digits`], for whole groups of eight, each joined in one word (Lemire 2021).
#[inline(always)]
fn eights(bytes: &[u8], mut at: usize, mut mantissa: u64) -> (usize, u64) {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    while let Some(group) = bytes[at..].first_chunk() {
        let ones = u64::from_le_bytes(*group) ^ (EACH_BYTE * u64::from(b'0'));
        // Adding 0x76 carries a byte above 9 into its top bit.
        if (ones.wrapping_add(EACH_BYTE * 0x76) | ones) & (EACH_BYTE * 0x80) != 0 {
            break;
        }
        let twos = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
        let eight = (fours & 0xffff) * 10_000 + (fours >> 32);
        mantissa = mantissa.wrapping_mul(100_000_000).wrapping_add(eight);
        at += 8;
    }
    (at, mantissa)
}
