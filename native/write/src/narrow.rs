//! A run of numbers without the high bytes that all of them share.

/// Appends how many low bytes are kept, the first number whole, and then each number's low bytes.
pub fn narrow<const WIDTH: usize>(plain: &[u8], out: &mut Vec<u8>) {
    let numbers = plain.as_chunks::<WIDTH>().0;
    let first = numbers.first().copied().unwrap_or([0; WIDTH]);
    let differing = numbers.iter().fold(0, |bits, number| bits | word(number) ^ word(&first));
    let kept = ((u64::BITS - differing.leading_zeros()).div_ceil(8) as usize).next_power_of_two();
    out.push(kept as u8);
    out.extend_from_slice(&first);
    match kept {
        1 => put_low::<WIDTH, 1>(numbers, out),
        2 => put_low::<WIDTH, 2>(numbers, out),
        4 if WIDTH > 4 => put_low::<WIDTH, 4>(numbers, out),
        _ => out.extend_from_slice(plain),
    }
}

/// Appends the numbers that `narrow` was given.
pub fn widen<const WIDTH: usize>(narrowed: &[u8], plain: &mut Vec<u8>) {
    let (first, low) = (word(&narrowed[1..=WIDTH]), &narrowed[1 + WIDTH..]);
    match narrowed[0] {
        1 => put_whole::<WIDTH, 1>(first, low, plain),
        2 => put_whole::<WIDTH, 2>(first, low, plain),
        4 if WIDTH > 4 => put_whole::<WIDTH, 4>(first, low, plain),
        _ => plain.extend_from_slice(low),
    }
}

fn put_low<const WIDTH: usize, const KEPT: usize>(numbers: &[[u8; WIDTH]], out: &mut Vec<u8>) {
    out.extend(numbers.iter().flat_map(|number| low_bytes::<KEPT>(word(number))));
}

fn put_whole<const WIDTH: usize, const KEPT: usize>(first: u64, low: &[u8], plain: &mut Vec<u8>) {
    let high = first >> (8 * KEPT) << (8 * KEPT);
    plain.extend(low.as_chunks::<KEPT>().0.iter().flat_map(|low| low_bytes::<WIDTH>(high | word(low))));
}

#[inline(always)]
fn word(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

#[inline(always)]
fn low_bytes<const COUNT: usize>(word: u64) -> [u8; COUNT] {
    *word.to_le_bytes().first_chunk().expect("no number is wider than a word")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip<const WIDTH: usize>() {
        let mut random = fastrand::Rng::with_seed(1);
        for (bits, count) in (0..=8 * WIDTH as u32).flat_map(|bits| [0, 1, 2, 50].map(|count| (bits, count)))
        {
            let (shared, varying) = (random.u64(..), u64::MAX.checked_shr(64 - bits).unwrap_or(0));
            let plain: Vec<u8> =
                (0..count).flat_map(|_| low_bytes::<WIDTH>(shared ^ random.u64(..) & varying)).collect();
            let (mut narrowed, mut widened) = (Vec::new(), vec![7]);
            narrow::<WIDTH>(&plain, &mut narrowed);
            widen::<WIDTH>(&narrowed, &mut widened);
            assert_eq!(widened[1..], plain, "{count} numbers that differ in {bits} bits");
            assert!(narrowed.len() <= 1 + WIDTH + count * bits.div_ceil(8).next_power_of_two() as usize);
        }
    }

    #[test]
    fn numbers_come_back_whole_however_many_bits_they_differ_in() {
        round_trip::<4>();
        round_trip::<8>();
    }
}
