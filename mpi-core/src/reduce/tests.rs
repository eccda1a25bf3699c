use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Checks a kernel against `model` on misaligned arrays, with the result apart and in place of each operand.
fn check<const N: usize>(op: Op, scalar: Scalar, data: &[u8], model: impl Fn([u8; N], [u8; N]) -> [u8; N]) {
    assert_eq!(scalar.bytes(), N);
    let count = data.len() / (2 * N);
    let (bytes, values) = (count * N, data.as_chunks::<N>().0);
    let results: Vec<u8> = (0..count).flat_map(|i| model(values[i], values[count + i])).collect();
    for out in [1, 1 + bytes, 1 + 2 * bytes] {
        let mut memory = [&[0], &data[..2 * bytes], &vec![0; bytes + 1]].concat();
        let mut expected = memory.clone();
        expected[out..out + bytes].copy_from_slice(&results);
        let base = memory.as_mut_ptr();
        // SAFETY: the vector holds three arrays of `count` elements.
        unsafe { kernel(op, scalar)(base.add(out), base.add(1), base.add(1 + bytes), count) };
        assert_eq!(memory, expected, "{op:?} of {count} {scalar:?}");
    }
}

fn check_native_types(data: &[u8]) {
    macro_rules! check_type {
        ($scalar:ident, $type:ty, $sum:expr, $min:expr, $max:expr) => {
            let models: [(Op, fn($type, $type) -> $type); 3] = [(Op::Sum, $sum), (Op::Min, $min), (Op::Max, $max)];
            for (op, model) in models {
                let read = <$type>::from_ne_bytes;
                check(op, Scalar::$scalar, data, |a, b| model(read(a), read(b)).to_ne_bytes());
            }
        };
    }
    macro_rules! integers {
        ($($scalar:ident $type:ty),*) => { $(check_type!($scalar, $type, <$type>::wrapping_add, Ord::min, Ord::max);)* };
    }
    macro_rules! floats {
        ($($scalar:ident $type:ty),*) => {$(
            check_type!(
                $scalar,
                $type,
                |a, b| if (a + b).is_nan() { <$type>::NAN } else { a + b },
                |a, b| if a <= b || (b.is_nan() && !a.is_nan()) { a } else { b },
                |a, b| if a >= b || (b.is_nan() && !a.is_nan()) { a } else { b }
            );
        )*};
    }
    integers!(I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, U8 u8, U16 u16, U32 u32, U64 u64, U128 u128);
    floats!(F32 f32, F64 f64);
}

/// A whole number in a 16-byte format, or NaN.
fn wide(scalar: Scalar, number: Option<i128>) -> [u8; 16] {
    let is_x87 = scalar == Scalar::F80 && cfg!(target_arch = "x86_64");
    let (negative, exponent, significand) = match number {
        None => (false, 0x7fff, 3 << 126),
        Some(0) => (false, 0, 0),
        Some(n) => (n < 0, 0x3fff + n.abs().ilog2(), n.unsigned_abs() << n.abs().leading_zeros()),
    };
    let head = u128::from(negative) << 15 | u128::from(exponent);
    if is_x87 { head << 64 | significand >> 64 } else { head << 112 | significand << 1 >> 16 }.to_ne_bytes()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_vector_width_matches_scalar_arithmetic(
        words in prop::collection::vec(prop_oneof![any::<u64>(), prop::sample::select(vec![0, 1 << 63, 0x7ff << 52, 0xfff << 52, u64::MAX])], 0..70)
    ) {
        let data: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        simd::at_every_width(|| check_native_types(&data));
    }

    #[test]
    fn wide_reals_keep_their_digits(numbers in prop::collection::vec(prop::option::weighted(0.8, any::<i64>()), 0..20)) {
        for (scalar, scale) in [(Scalar::F80, 1), (Scalar::F128, (1 << 40) + 1)] {
            let numbers: Vec<_> = numbers.iter().map(|number| number.map(|n| i128::from(n) * scale)).collect();
            let data: Vec<u8> = numbers.iter().flat_map(|&number| wide(scalar, number)).collect();
            let read = |bytes| *numbers.iter().find(|&&number| wide(scalar, number) == bytes).unwrap();
            check(Op::Sum, scalar, &data, |a, b| wide(scalar, read(a).zip(read(b)).map(|(a, b)| a + b)));
            check(Op::Min, scalar, &data, |a, b| wide(scalar, read(a).into_iter().chain(read(b)).min()));
            check(Op::Max, scalar, &data, |a, b| wide(scalar, read(a).max(read(b))));
        }
    }
}
