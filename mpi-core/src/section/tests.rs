//! Sections against a model that lists every element's offset.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
struct Axis {
    /// The positions chosen from a parent array's dimension.
    positions: Vec<isize>,
    extent: isize,
    /// The positions as a vector subscript, after one byte that misaligns them.
    list: Option<(usize, Vec<u8>)>,
}

/// A part of an array, with no element twice.
#[derive(Clone, Debug)]
struct Shape(Vec<Axis>);

fn axis(count: usize) -> impl Strategy<Value = Axis> {
    (select(vec![1isize, 1, 1, -1, 2, -3]), select(vec![0, 0, 1]), select(vec![0, 0, 0, 0, 0, 0, 1, 2, 4, 4, 8, 16]))
        .prop_flat_map(move |(stride, spare, width)| {
            let reach = (count.max(1) as isize - 1) * stride.abs();
            let positions: Vec<_> =
                (0..count as isize).map(|i| i * stride + if stride < 0 { reach } else { 0 }).collect();
            let width = if width == 1 && reach > 127 { 2 } else { width };
            Just(positions.clone()).prop_shuffle().prop_map(move |shuffled| {
                // Subscripts start below zero.
                let bytes = shuffled.iter().flat_map(|&p| (p as i128 - 5).to_le_bytes().into_iter().take(width));
                let list = (width > 0).then(|| (width, [0].into_iter().chain(bytes).collect()));
                Axis {
                    positions: if width > 0 { shuffled } else { positions.clone() },
                    extent: reach + 1 + spare,
                    list,
                }
            })
        })
}

/// Shapes whose dimensions are any grouping of the factors.
fn shape(factors: Vec<usize>) -> impl Strategy<Value = Shape> {
    (Just(factors).prop_shuffle(), any::<u8>()).prop_flat_map(|(factors, joins)| {
        let mut counts: Vec<usize> = Vec::new();
        for (i, factor) in factors.into_iter().enumerate() {
            match counts.last_mut() {
                Some(last) if joins >> i & 1 == 1 => *last *= factor,
                _ => counts.push(factor),
            }
        }
        counts.into_iter().map(axis).collect::<Vec<_>>().prop_map(Shape)
    })
}

/// An item size, a target, and a source with as many elements or with one.
fn transfer() -> impl Strategy<Value = (usize, Shape, Shape)> {
    let factors = prop::collection::vec(prop_oneof![30 => 1..5usize, 6 => 5..40usize, 1 => Just(0)], 0..5)
        .prop_filter("small", |factors| factors.iter().product::<usize>() <= 600);
    let item = select(vec![0, 1, 1, 2, 3, 4, 6, 8, 8, 12, 16, 24, 32, 40, 64, 100]);
    (item, factors).prop_flat_map(|(item, factors)| {
        (Just(item), shape(factors.clone()), prop_oneof![4 => shape(factors), 1 => shape(vec![1])])
    })
}

impl Shape {
    fn parent_bytes(&self, item: usize) -> usize {
        self.0.iter().map(|axis| axis.extent as usize).product::<usize>() * item
    }

    fn offsets(&self, item: usize) -> Vec<usize> {
        let (mut offsets, mut step) = (vec![0], item);
        for axis in &self.0 {
            offsets = axis.positions.iter().flat_map(|&p| offsets.iter().map(move |o| o + p as usize * step)).collect();
            step *= axis.extent as usize;
        }
        offsets
    }

    fn section(&self, parent: usize, item: usize) -> Section {
        let (mut section, mut step) = (Section::scalar(parent, item), item as isize);
        for Axis { positions, extent, list } in &self.0 {
            if let Some((width, bytes)) = list {
                section.shift(5 * step);
                // SAFETY: the shape holds the list, and outlives the section in every test.
                unsafe { section.push_indexed(bytes[1..].as_ptr(), *width, positions.len(), step) };
            } else {
                let first = positions.first().copied().unwrap_or(0);
                section.shift(first * step);
                section.push_stride(positions.len(), positions.get(1).map_or(0, |second| second - first) * step);
            }
            step *= extent;
        }
        section
    }
}

fn noise(bytes: usize, seed: u32) -> Vec<u8> {
    (0..bytes as u32).map(|i| (i.wrapping_add(seed).wrapping_mul(0x9e37_79b1) >> 24) as u8).collect()
}

fn model(target: &mut [u8], to: &[usize], source: &[u8], from: &[usize], item: usize) {
    for (&to, &from) in to.iter().zip(from.iter().cycle()) {
        target[to..to + item].copy_from_slice(&source[from..from + item]);
    }
}

fn touched(section: &Section) -> Vec<usize> {
    let mut bytes = Vec::new();
    section.for_each_run(|address, count| bytes.extend(address..address + count));
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn copies_between_any_shapes((item, to, from) in transfer()) {
        let source = noise(from.parent_bytes(item), 1);
        let mut target = noise(to.parent_bytes(item), 1 << 20);
        let mut expected = target.clone();
        model(&mut expected, &to.offsets(item), &source, &from.offsets(item), item);
        // SAFETY: each section lies within its own vector.
        unsafe { copy(&to.section(target.as_mut_ptr() as usize, item), &from.section(source.as_ptr() as usize, item)) };
        prop_assert!(target == expected);
    }

    #[test]
    fn reads_an_overlapping_source_first((item, to, from) in transfer(), start in 0..40usize) {
        let mut memory = noise(start + to.parent_bytes(item).max(from.parent_bytes(item)), 1);
        let mut expected = memory.clone();
        model(&mut expected[start..], &to.offsets(item), &memory, &from.offsets(item), item);
        let base = memory.as_mut_ptr() as usize;
        // SAFETY: both sections lie within the vector.
        unsafe { copy_overlapping(&to.section(base + start, item), &from.section(base, item)) };
        prop_assert!(memory == expected);
    }

    #[test]
    fn transforms_between_any_shapes((item, to, from) in transfer()) {
        let source = noise(from.parent_bytes(item + 2), 1);
        let mut target = noise(to.parent_bytes(item), 1 << 20);
        let mut expected = target.clone();
        model(&mut expected, &to.offsets(item), &source[2..], &from.offsets(item + 2), item);
        let (to, from) = (to.section(target.as_mut_ptr() as usize, item), from.section(source.as_ptr() as usize, item + 2));
        // SAFETY: each section lies within its own vector, and the conversion drops two bytes of each element.
        unsafe {
            transform(&to, &from, |to, from, count| (0..count).for_each(|i| to.add(i * item).copy_from(from.add(i * (item + 2) + 2), item)));
        }
        prop_assert!(target == expected);
    }

    #[test]
    fn runs_extent_and_description_cover_the_same_bytes((item, shape, _) in transfer()) {
        let section = shape.section(4096, item);
        let bytes: Vec<_> = shape.offsets(item).iter().flat_map(|offset| 4096 + offset..4096 + offset + item).collect();
        prop_assert_eq!(&touched(&section), &bytes);
        prop_assert_eq!((section.count(), section.bytes()), (shape.offsets(item).len(), bytes.len()));
        match (bytes.iter().min(), bytes.iter().max()) {
            (Some(&low), Some(&high)) => prop_assert_eq!(section.extent(), Some(low..high + 1)),
            _ => prop_assert!(section.extent().unwrap().is_empty()),
        }
        if !bytes.is_empty() && shape.0.iter().all(|axis| axis.list.is_none()) {
            prop_assert_eq!(section.is_contiguous(), bytes.windows(2).all(|pair| pair[0] + 1 == pair[1]));
        }
        let mut wire = Vec::new();
        section.encode(&mut wire);
        // SAFETY: no section comes of a truncated description.
        assert!((0..wire.len()).all(|length| unsafe { Section::decode(&wire[..length]) }.is_none()));
        wire.push(7);
        // SAFETY: `wire` outlives the section.
        let (decoded, rest) = unsafe { Section::decode(&wire) }.unwrap();
        prop_assert_eq!((touched(&decoded), decoded.count(), rest), (bytes, section.count(), &[7][..]));
    }

    #[test]
    fn wild_descriptions_never_panic(words in prop::collection::vec(prop_oneof![4 => 0..5usize, 1 => any::<usize>(), 1 => Just(usize::MAX)], 24)) {
        let wire: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        // SAFETY: `wire` outlives the section.
        if let Some((section, _)) = unsafe { Section::decode(&wire) }
            && let Some(extent) = section.extent()
            && section.bytes() < 10_000
        {
            prop_assert!(touched(&section).iter().all(|byte| extent.contains(byte)));
        }
    }
}

#[test]
fn wild_subscripts_have_no_extent() {
    let extent = |dimensions: &[(usize, isize)]| {
        let mut section = Section::scalar(4096, 8);
        dimensions.iter().for_each(|&(count, step)| section.push_stride(count, step));
        section.extent()
    };
    assert_eq!(extent(&[(1 << 61, 8)]), None);
    assert_eq!(extent(&[(5, 1 << 62)]), None);
    assert_eq!(extent(&[(1000, -8)]), None);
    assert_eq!(extent(&[(1 << 32, 0), (1 << 32, 0)]), None);
    assert_eq!(extent(&[(usize::MAX, 16), (0, 8)]), Some(4096..4096));
    let (mut section, indices) = (Section::scalar(4096, 8), [1i128 << 64]);
    // SAFETY: the indices outlive the section.
    unsafe { section.push_indexed(indices.as_ptr().cast(), 16, 1, 8) };
    assert_eq!(section.extent(), None);
}

#[test]
fn a_target_may_cover_its_own_indices() {
    let (mut array, values) = ([2i32, 0, 1], [10i32, 20, 30]);
    let mut to = Section::scalar(array.as_mut_ptr() as usize, 4);
    // SAFETY: the indices select the three elements of `array`.
    unsafe {
        to.push_indexed(to.address() as *const u8, 4, 3, 4);
        copy_overlapping(&to, &Section::contiguous(values.as_ptr() as usize, 4, 3));
    }
    assert_eq!(array, [20, 30, 10]);
}

#[test]
fn copies_rows_whose_stores_collide() {
    let source = noise(800, 1);
    let mut target = vec![0; 100 * 1024];
    let mut expected = target.clone();
    let offsets = |step: usize| (0..100).map(move |i| i * step);
    model(&mut expected, &offsets(1024).rev().collect::<Vec<_>>(), &source, &offsets(8).collect::<Vec<_>>(), 8);
    let mut to = Section::scalar(target.as_mut_ptr() as usize + 99 * 1024, 8);
    to.push_stride(100, -1024);
    // SAFETY: each section lies within its own vector.
    unsafe { copy(&to, &Section::contiguous(source.as_ptr() as usize, 8, 100)) };
    assert!(target == expected);
}

#[test]
fn copies_more_than_the_cache_holds() {
    const BYTES: usize = (16 << 20) + 77;
    let original = noise(4099, 1).repeat(2 * BYTES / 4099 + 2);
    for start in [BYTES + 5, 5] {
        let (mut memory, mut expected) = (original.clone(), original.clone());
        expected.copy_within(..BYTES, start);
        let base = memory.as_mut_ptr() as usize;
        // SAFETY: both sections lie within the vector.
        unsafe { copy_overlapping(&Section::contiguous(base + start, 1, BYTES), &Section::contiguous(base, 1, BYTES)) };
        assert!(memory == expected);
    }
}
