use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn element(class: Class, kind: u8) -> Element {
    let part = if kind == 10 { 16 } else { usize::from(kind) };
    Element { class, kind, bytes: if class == Class::Complex { 2 * part } else { part } }
}

fn numeric_types() -> Vec<Element> {
    let reals: &[u8] = if cfg!(target_arch = "x86_64") { &[4, 8, 10, 16] } else { &[4, 8, 16] };
    let whole =
        [1, 2, 4, 8, 16].into_iter().flat_map(|kind| [Class::Integer, Class::Unsigned].map(|c| element(c, kind)));
    whole.chain(reals.iter().flat_map(|&kind| [Class::Real, Class::Complex].map(|c| element(c, kind)))).collect()
}

/// The exact number `±magnitude / 2^scale`.
#[derive(Clone, Copy, Debug)]
struct Exact {
    negative: bool,
    magnitude: u128,
    scale: u32,
}

impl Exact {
    /// The value that a type holds after assignment, with its bytes. `None` if it is out of range.
    fn store(self, to: Element) -> Option<(Self, Vec<u8>)> {
        let part = if to.class == Class::Complex { to.bytes / 2 } else { to.bytes };
        let (stored, bits) = match to.class {
            Class::Real | Class::Complex => self.round(to.kind)?,
            _ => {
                let magnitude = self.magnitude >> self.scale;
                let negative = self.negative && magnitude != 0;
                let value_bits = 8 * part as u32 - u32::from(to.class == Class::Integer);
                if 128 - magnitude.leading_zeros() > value_bits || (negative && to.class == Class::Unsigned) {
                    return None;
                }
                (Self { negative, magnitude, scale: 0 }, if negative { magnitude.wrapping_neg() } else { magnitude })
            }
        };
        Some((stored, bits.to_le_bytes()[..part].to_vec()))
    }

    /// Rounds to nearest, ties to even.
    fn round(mut self, kind: u8) -> Option<(Self, u128)> {
        let (digits, exponent_bits) = match kind {
            4 => (24, 8),
            8 => (53, 11),
            10 => (64, 15),
            _ => (113, 15),
        };
        if self.magnitude == 0 {
            return Some((self, 0));
        }
        let unit = 1u128 << (self.magnitude.ilog2() + 1).saturating_sub(digits);
        let rest = self.magnitude % unit;
        let goes_up = 2 * rest > unit || (2 * rest == unit && self.magnitude & unit != 0);
        self.magnitude = (self.magnitude - rest).checked_add(if goes_up { unit } else { 0 })?;
        let significand = self.magnitude << self.magnitude.leading_zeros() >> (128 - digits);
        let exponent = self.magnitude.ilog2() + (1 << (exponent_bits - 1)) - 1 - self.scale;
        let stored_digits = if kind == 10 { digits } else { digits - 1 };
        let head = u128::from(self.negative) << exponent_bits | u128::from(exponent);
        Some((self, head << stored_digits | significand & ((1 << stored_digits) - 1)))
    }
}

/// Numbers of every size, many of them just beside a tie, where rounding twice goes wrong.
fn numbers() -> impl Strategy<Value = Exact> {
    let near_tie = (prop::sample::select(vec![24u32, 53, 64, 113]), 0..64u32, -1..=1i128)
        .prop_map(|(digits, gap, nudge)| (((1u128 << digits) + 1) << gap.min(127 - digits)).wrapping_add_signed(nudge));
    let any_size = (any::<u128>(), 0..128u32).prop_map(|(bits, shift)| bits >> shift);
    (any::<bool>(), prop_oneof![near_tie, any_size, 0..300u128], prop_oneof![Just(0), 0..100u32])
        .prop_map(|(sign, magnitude, scale)| Exact { negative: sign && magnitude != 0, magnitude, scale })
}

/// Assigns `values` to `count` elements. Each side has its elements `gap` bytes apart, from an odd address.
fn assigned(to: Element, from: Element, values: &[Vec<u8>], count: usize, gaps: [usize; 2]) -> Vec<Vec<u8>> {
    let section = |address: usize, item, count, gap| {
        let mut section = Section::scalar(address + 1, item);
        section.push_stride(count, (item + gap) as isize);
        section
    };
    let mut source = vec![0];
    values.iter().for_each(|value| source.extend(value.iter().copied().chain(vec![0; gaps[1]])));
    let step = to.bytes + gaps[0];
    let mut target = vec![0xaa; 1 + count * step];
    let written = section(target.as_mut_ptr() as usize, to.bytes, count, gaps[0]);
    // SAFETY: each section lies within its own vector.
    unsafe { assign(&written, to, &section(source.as_ptr() as usize, from.bytes, values.len(), gaps[1]), from) }
        .unwrap();
    let slots = (0..count).map(|i| target[1 + i * step..][..step].split_at(to.bytes));
    slots.inspect(|(_, gap)| assert!(gap.iter().all(|&byte| byte == 0xaa))).map(|(value, _)| value.to_vec()).collect()
}

fn gaps() -> impl Strategy<Value = [usize; 2]> {
    prop::array::uniform2(prop::sample::select(vec![0, 3]))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_numeric_pair_rounds_once(numbers in prop::collection::vec(numbers(), 300), gaps in gaps()) {
        for from in numeric_types() {
            let sources: Vec<_> = numbers.iter().filter_map(|number| number.store(from)).collect();
            for to in numeric_types() {
                let (values, expected): (Vec<_>, Vec<_>) = sources.iter().filter_map(|(number, bytes)| {
                    let result = number.store(to)?.1;
                    // A complex source has two equal parts.
                    let mut result = result.repeat(if from.class == Class::Complex { 2 } else { 1 });
                    result.resize(to.bytes, 0);
                    Some((bytes.repeat(from.bytes / bytes.len()), result))
                }).unzip();
                let results = assigned(to, from, &values, values.len(), gaps);
                prop_assert_eq!(results.iter().zip(&expected).find(|(a, b)| a != b), None, "{} to {}", from, to);
                prop_assert_eq!(assigned(to, from, &values[..1], 40, gaps), vec![expected[0].clone(); 40]);
            }
        }
    }

    #[test]
    fn logicals_and_integers_give_zero_or_one(bits in prop::collection::vec(0..256u32, 200), gaps in gaps()) {
        let classes = [(Class::Logical, Class::Logical), (Class::Logical, Class::Integer), (Class::Integer, Class::Logical)];
        let kinds = [1, 2, 4, 8, 16];
        for ((to, from), (to_kind, from_kind)) in classes.into_iter().flat_map(|pair| kinds.into_iter().flat_map(move |a| kinds.map(|b| (pair, (a, b))))) {
            let (to, from) = (element(to, to_kind), element(from, from_kind));
            let numbers = bits.iter().map(|&bit| if from.class == Class::Logical { u128::from(bit % 2) } else { 1u128.unbounded_shl(bit) });
            let values: Vec<_> = numbers.map(|number| number.to_le_bytes()[..from.bytes].to_vec()).collect();
            let truths = values.iter().map(|value| u128::from(value.iter().any(|&byte| byte != 0)));
            let expected: Vec<_> = truths.map(|truth| truth.to_le_bytes()[..to.bytes].to_vec()).collect();
            prop_assert_eq!(assigned(to, from, &values, values.len(), gaps), expected);
        }
    }

    #[test]
    fn strings_are_cut_or_padded(codes in prop::collection::vec(any::<u8>(), 3005), gaps in gaps()) {
        let types = [0, 1, 7, 40, 3000].into_iter().flat_map(|length| [1, 4].map(|kind| Element { class: Class::Character, kind, bytes: length * usize::from(kind) }));
        let spell = |text: &[u8], element: Element| -> Vec<u8> {
            let padded = text.iter().copied().chain(std::iter::repeat(b' '));
            padded.flat_map(|code| [code, 0, 0, 0].into_iter().take(element.kind.into())).take(element.bytes).collect()
        };
        for (to, from) in types.clone().flat_map(|to| types.clone().map(move |from| (to, from))) {
            let texts = (0..3).map(|i| &codes[i..][..from.bytes / usize::from(from.kind)]);
            let (values, expected): (Vec<_>, Vec<_>) = texts.map(|text| (spell(text, from), spell(text, to))).unzip();
            prop_assert_eq!(&assigned(to, from, &values, 3, gaps), &expected);
            prop_assert_eq!(assigned(to, from, &values[..1], 2, gaps), vec![expected[0].clone(); 2]);
        }
    }
}

#[test]
fn narrowing_an_integer_keeps_its_low_bytes() {
    let result = assigned(element(Class::Integer, 2), element(Class::Integer, 16), &[(1..=16).collect()], 1, [0, 0]);
    assert_eq!(result, [[1, 2]]);
}

#[test]
fn names_the_types_that_it_cannot_assign() {
    let (to, from) = (element(Class::Logical, 4), element(Class::Real, 8));
    // SAFETY: both sections are empty.
    let error = unsafe { assign(&Section::contiguous(8, 4, 0), to, &Section::contiguous(8, 8, 0), from) }.unwrap_err();
    assert_eq!(error.to_string(), "cannot assign REAL(KIND=8) to LOGICAL(KIND=4)");
}
