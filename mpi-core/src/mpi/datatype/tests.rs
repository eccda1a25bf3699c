use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::reduce::Scalar::{U8, U16, U64};

/// A datatype with its type map: the offset and size of every element, and the bounds.
#[derive(Clone, Debug)]
struct Case {
    datatype: Arc<Datatype>,
    map: Vec<(isize, usize)>,
    bounds: Vec<isize>,
    markers: Vec<(isize, isize)>,
}

impl Case {
    fn basic(scalar: crate::reduce::Scalar) -> Self {
        let (datatype, bytes) = (Element(Family::Number, scalar).datatype().clone(), scalar.bytes());
        Self { datatype, map: vec![(0, bytes)], bounds: vec![0, bytes as isize], markers: vec![] }
    }

    fn limits(&self) -> (isize, isize) {
        let marked = self.markers.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        marked.or(self.bounds.iter().copied().min().zip(self.bounds.iter().copied().max())).unwrap_or_default()
    }

    /// Each block is a displacement, a length and a type.
    fn of<'a>(datatype: Datatype, blocks: impl Iterator<Item = (isize, usize, &'a Self)>) -> Self {
        let mut whole = Self { datatype: Arc::new(datatype), map: vec![], bounds: vec![], markers: vec![] };
        for (displacement, length, part) in blocks {
            let (lower, upper) = part.limits();
            for shift in (0..length as isize).map(|copy| displacement + copy * (upper - lower)) {
                whole.map.extend(part.map.iter().map(|&(offset, bytes)| (offset + shift, bytes)));
                whole.bounds.extend(part.bounds.iter().map(|bound| bound + shift));
                whole.markers.extend(part.markers.iter().map(|(lower, upper)| (lower + shift, upper + shift)));
            }
        }
        whole
    }

    fn vector(&self, count: usize, length: usize, stride: isize) -> Self {
        let blocks = (0..count as isize).map(|block| (block * stride, length, self));
        Self::of(self.datatype.vector(count, length, stride).unwrap(), blocks)
    }

    fn indexed(parts: &[(isize, usize, Self)]) -> Self {
        let blocks = parts.iter().map(|(displacement, length, part)| (*displacement, *length, part));
        let block = |(displacement, length, part)| Block { displacement, length, datatype: Self::datatype(part) };
        Self::of(Datatype::indexed(&Vec::from_iter(blocks.clone().map(block))).unwrap(), blocks)
    }

    fn datatype(&self) -> &Arc<Datatype> {
        &self.datatype
    }

    fn resized(self, lower: isize, extent: isize) -> Self {
        let datatype = Arc::new(self.datatype.resized(lower, extent).unwrap());
        Self { datatype, markers: vec![(lower, lower + extent)], ..self }
    }

    fn check(&self, count: usize, cuts: [usize; 2]) {
        let (lower, upper) = self.limits();
        assert_eq!((self.datatype.lower_bound(), self.datatype.extent()), (lower, upper - lower));
        let map = self.vector(1, count, 0).map;
        let offsets = Vec::from_iter(map.iter().flat_map(|&(offset, bytes)| offset..offset + bytes as isize));
        let low = offsets.iter().copied().min().unwrap_or(0);
        let places = Vec::from_iter(offsets.iter().map(|offset| (offset - low) as usize));
        let mut memory = Vec::from_iter((0..places.iter().max().map_or(0, |last| last + 1)).map(|at| (at % 251) as u8));
        let base = memory.as_mut_ptr() as usize;
        let data = Data { address: base.wrapping_sub(low as usize), count, datatype: self.datatype.clone() };
        assert_eq!((data.bytes(), data.extent()), (places.len(), Some(base..base + memory.len())));

        let [first, second] = cuts.map(|cut| cut % (places.len() + 1));
        let part = first.min(second)..first.max(second);
        let mut visited = Vec::new();
        let mut note = |address, bytes| visited.extend(address - base..address - base + bytes);
        self.datatype.walk(data.address, part.clone(), |section| section.for_each_run(&mut note));
        assert_eq!(visited, places[part]);

        // SAFETY: the memory spans the type map.
        assert_eq!(unsafe { data.packed() }.unwrap(), Vec::from_iter(places.iter().map(|&place| memory[place])));
        let mut expected = memory.clone();
        places[..first].iter().for_each(|&place| expected[place] = !(place as u8));
        // SAFETY: as above.
        unsafe { data.unpack(&Vec::from_iter(places[..first].iter().map(|&place| !(place as u8)))) };
        assert_eq!(memory, expected);

        let mut end = 0;
        let mut ends = [0].into_iter().chain(map.iter().map(|(_, bytes)| {
            end += bytes;
            end
        }));
        assert_eq!(self.datatype.elements_in(first), ends.position(|end| end == first));
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let distance = || prop_oneof![-20..40isize, (-2..5isize).prop_map(|words| words * 8)];
    prop::sample::select(&[U8, U16, U64][..]).prop_map(Case::basic).prop_recursive(4, 12, 3, move |inner| {
        prop_oneof![
            (inner.clone(), 0..4usize, 1..3usize, distance())
                .prop_map(|(part, count, length, stride)| part.vector(count, length, stride)),
            vec((distance(), 0..3usize, inner.clone()), 0..5).prop_map(|parts| Case::indexed(&parts)),
            (inner, distance(), distance()).prop_map(|(part, lower, extent)| part.resized(lower, extent)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_datatype_behaves_as_its_type_map(case in cases(), count in 0..4usize, cuts: [usize; 2]) {
        case.check(count, cuts);
    }
}

#[test]
fn strides_nest_deeper_than_a_section() {
    let nest = |part: Case, _| part.vector(2, 1, part.datatype.extent() + 1 + part.map.len().ilog2() as isize);
    (0..16).fold(Case::basic(U8), nest).check(2, [777, 100_000]);
}

#[test]
fn a_long_vector_is_one_section() {
    let datatype = Arc::new(Datatype::byte().vector(1 << 40, 3, 8).unwrap());
    let mut sizes = Vec::new();
    let data = Data { address: 0, count: 2, datatype };
    data.for_each_section(0..data.bytes(), |section| sizes.push(section.bytes()));
    assert_eq!(sizes, [6 << 40]);
}
