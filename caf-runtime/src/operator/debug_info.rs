//! Reads the members of a function's result type from the program's DWARF.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gimli::{AttributeValue, DwAt, NativeEndian, UnitOffset};
use object::{Object, ObjectSection};

/// A scalar within a derived type. A complex number is two.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: usize,
    /// Not zero. Characters count singly.
    pub bytes: usize,
    pub is_real: bool,
}

type Reader<'a> = gimli::EndianSlice<'a, NativeEndian>;
type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
type Unit<'a> = gimli::Unit<Reader<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// The scalars of the derived type of `bytes` that the function at this address returns, if its file says.
pub fn result_fields(function: usize, bytes: usize) -> Option<Vec<Field>> {
    let (path, bias) = object_at(function)?;
    // SAFETY: the file is mapped as this process's code already, so it may not change anyway.
    let image = unsafe { memmap2::Mmap::map(&File::open(path).ok()?) }.ok()?;
    let file = object::read::elf::ElfFile64::<object::NativeEndian>::parse(&*image).ok()?;
    let dwarf = Dwarf::load(|id| {
        let section = file.section_by_name(id.name()).map(|section| section.compressed_data()?.decompress());
        match section {
            None => Ok(Reader::new(&[], NativeEndian)),
            Some(Ok(std::borrow::Cow::Borrowed(data))) => Ok(Reader::new(data, NativeEndian)),
            Some(_) => Err(()),
        }
    })
    .ok()?;
    let result = find_function(&dwarf, function.wrapping_sub(bias) as u64)?.result_type()?;
    let mut fields = Vec::new();
    (result.bytes()? == bytes).then(|| result.collect(0, bytes, &mut fields))??;
    Some(fields)
}

/// The file that is loaded at `address`, and how far it was moved from its link-time addresses.
fn object_at(address: usize) -> Option<(PathBuf, usize)> {
    type Search = (usize, Option<(PathBuf, usize)>);
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _size: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description with its name and headers, and our own `Search`.
        let (bias, name, headers, (address, found)) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info.dlpi_addr as usize, CStr::from_ptr(info.dlpi_name).to_bytes(), headers, &mut *search.cast::<Search>())
        };
        let linked = address.wrapping_sub(bias) as u64;
        if headers.iter().any(|h| h.p_type == libc::PT_LOAD && linked.wrapping_sub(h.p_vaddr) < h.p_memsz) {
            *found = Some((OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }).into(), bias));
        }
        found.is_some().into()
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` gets the `Search` that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::from_mut(&mut search).cast()) };
    search.1
}

fn find_function<'a>(dwarf: &'a Dwarf<'a>, address: u64) -> Option<Node<'a>> {
    let covers = |ranges: gimli::Result<gimli::RangeIter<Reader<'a>>>| {
        ranges.is_ok_and(|mut ranges| {
            std::iter::from_fn(|| ranges.next().ok()?).any(|range| (range.begin..range.end).contains(&address))
        })
    };
    let mut headers = dwarf.units();
    let units = std::iter::from_fn(|| headers.next().ok()?).filter_map(|header| dwarf.unit(header).ok());
    units.filter(|unit| covers(dwarf.unit_ranges(unit))).find_map(|unit| {
        let mut entries = unit.entries();
        let offset = loop {
            let entry = entries.next_dfs().ok()??;
            if entry.tag() == gimli::DW_TAG_subprogram && covers(dwarf.die_ranges(&unit, entry)) {
                break entry.offset();
            }
        };
        Node::new(dwarf, unit.into(), offset)
    })
}

/// An entry, with what it takes to follow its references.
struct Node<'a> {
    dwarf: &'a Dwarf<'a>,
    unit: std::rc::Rc<Unit<'a>>,
    entry: Entry<'a>,
}

impl<'a> Node<'a> {
    fn new(dwarf: &'a Dwarf<'a>, unit: std::rc::Rc<Unit<'a>>, offset: UnitOffset) -> Option<Self> {
        Some(Self { dwarf, entry: unit.entry(offset).ok()?, unit })
    }

    fn follow(&self, attribute: DwAt) -> Option<Self> {
        match self.entry.attr_value(attribute)? {
            AttributeValue::UnitRef(offset) => Self::new(self.dwarf, self.unit.clone(), offset),
            // Link-time optimisation leaves types in the unit that they came from.
            AttributeValue::DebugInfoRef(offset) => {
                let mut headers = self.dwarf.units();
                let (offset, header) = std::iter::from_fn(|| headers.next().ok()?)
                    .find_map(|header| Some((offset.to_unit_offset(&header)?, header)))?;
                Self::new(self.dwarf, self.dwarf.unit(header).ok()?.into(), offset)
            }
            _ => None,
        }
    }

    fn number(&self, attribute: DwAt) -> Option<usize> {
        Some(self.entry.attr(attribute)?.udata_value()? as usize)
    }

    fn bytes(&self) -> Option<usize> {
        self.number(gimli::DW_AT_byte_size)
    }

    /// A function that is also inlined has its type in a separate entry.
    fn result_type(&self) -> Option<Self> {
        self.follow(gimli::DW_AT_type).or_else(|| self.follow(gimli::DW_AT_abstract_origin)?.result_type())
    }

    fn members(&self) -> Option<Vec<(usize, Self)>> {
        let mut tree = self.unit.entries_tree(Some(self.entry.offset())).ok()?;
        let mut children = tree.root().ok()?.children();
        let mut members = Vec::new();
        while let Some(child) = children.next().ok()? {
            let member = Self::new(self.dwarf, self.unit.clone(), child.entry().offset())?;
            members.push((member.number(gimli::DW_AT_data_member_location)?, member.follow(gimli::DW_AT_type)?));
        }
        Some(members)
    }

    /// Adds the scalars of this type, which starts at `offset` and has room until `end`.
    fn collect(&self, offset: usize, end: usize, fields: &mut Vec<Field>) -> Option<()> {
        let mut add = |bytes: usize, count: usize, is_real| {
            fields.extend((0..count).map(|i| Field { offset: offset + i * bytes, bytes, is_real }));
        };
        match self.entry.tag() {
            gimli::DW_TAG_base_type => {
                let bytes = self.bytes().filter(|&bytes| bytes > 0)?;
                match self.entry.attr_value(gimli::DW_AT_encoding)? {
                    AttributeValue::Encoding(gimli::DW_ATE_float) => add(bytes, 1, true),
                    AttributeValue::Encoding(gimli::DW_ATE_complex_float) => add(bytes.div_ceil(2), 2, true),
                    _ => add(bytes, 1, false),
                }
            }
            gimli::DW_TAG_pointer_type => add(size_of::<usize>(), 1, false),
            gimli::DW_TAG_string_type => add(1, self.bytes()?, false),
            // Filling the room needs no bounds. At worst it adds padding, which never starts a register's word.
            gimli::DW_TAG_array_type => {
                let element = self.follow(gimli::DW_AT_type)?;
                let step = if element.entry.tag() == gimli::DW_TAG_pointer_type { 8 } else { element.bytes()? };
                for i in 0..end.checked_sub(offset)?.checked_div(step).unwrap_or(0) {
                    element.collect(offset + i * step, offset + (i + 1) * step, fields)?;
                }
            }
            gimli::DW_TAG_structure_type => {
                let members = self.members()?;
                let ends = members.iter().skip(1).map(|(start, _)| *start).chain([self.bytes()?]);
                for ((start, member), end) in members.iter().zip(ends) {
                    member.collect(offset + start, offset + end, fields)?;
                }
            }
            _ => return None,
        }
        Some(())
    }
}
