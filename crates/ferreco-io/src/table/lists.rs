use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListArray, GenericListViewArray, OffsetSizeTrait, UInt64Array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use ferreco_core::{Invalid, Jagged, JaggedRef};

use super::number::{Number, Numbers};

/// Splits a list column of any kind into offsets from 0 and the items that they cover.
pub fn flatten(name: &str, array: &ArrayRef) -> Result<(Vec<u32>, ArrayRef), Invalid> {
    fn parts<O: OffsetSizeTrait>(list: &GenericListArray<O>) -> (Vec<u32>, ArrayRef) {
        let (start, end) = (list.offsets()[0].as_usize(), list.offsets()[list.len()].as_usize());
        let offsets = list.offsets().iter().map(|offset| (offset.as_usize() - start) as u32).collect();
        (offsets, list.values().slice(start, end - start))
    }
    // Views may overlap and lie in any order, so their items are copied.
    fn gathered<O: OffsetSizeTrait>(
        name: &str,
        list: &GenericListViewArray<O>,
    ) -> Result<(Vec<u32>, ArrayRef), Invalid> {
        let size = |row| if list.is_null(row) { 0 } else { list.value_size(row).as_usize() };
        check_entries(name, (0..list.len()).map(size).sum())?;
        let items = |row| (list.value_offset(row).as_usize() as u64..).take(size(row));
        let Jagged { offsets, values } = (0..list.len()).map(items).collect();
        let items = arrow_select::take::take(list.values(), &UInt64Array::from(values), None);
        Ok((offsets, items.map_err(|error| Invalid::column(name, error))?))
    }
    let (offsets, items) = match array.data_type() {
        DataType::List(_) => parts(array.as_list::<i32>()),
        DataType::LargeList(_) => parts(array.as_list::<i64>()),
        DataType::ListView(_) => gathered(name, array.as_list_view::<i32>())?,
        DataType::LargeListView(_) => gathered(name, array.as_list_view::<i64>())?,
        &DataType::FixedSizeList(_, size) => {
            let offsets = (0..=array.len()).map(|row| (row * size as usize) as u32).collect();
            (offsets, array.as_fixed_size_list().values().clone())
        }
        // What a writer infers when it has seen only empty lists.
        DataType::Null => (vec![0; array.len() + 1], array.slice(0, 0)),
        other => return Err(Invalid::column(name, format!("holds {other}, where lists are expected"))),
    };
    check_entries(name, items.len()).map(|()| (offsets, items))
}

fn check_entries(name: &str, entries: usize) -> Result<(), Invalid> {
    let problem = || Invalid::column(name, format!("has {entries} entries in one batch, over the limit of 2^31"));
    if entries > i32::MAX as usize { Err(problem()) } else { Ok(()) }
}

/// One level of lists.
#[derive(Clone, Debug)]
struct Level {
    offsets: Vec<u32>,
    nulls: Option<NullBuffer>,
}

impl Level {
    fn new(name: &str, array: &ArrayRef) -> Result<(Self, ArrayRef), Invalid> {
        let (offsets, items) = flatten(name, array)?;
        Ok((Self { offsets, nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0) }, items))
    }

    /// The items of the lists in `rows`.
    #[inline]
    fn items(&self, name: &str, rows: Range<usize>) -> Result<Range<usize>, Invalid> {
        if self.nulls.as_ref().is_some_and(|nulls| rows.clone().any(|row| nulls.is_null(row))) {
            return Err(Invalid::column(name, "holds null, where a list is expected"));
        }
        Ok(self.offsets[rows.start] as usize..self.offsets[rows.end] as usize)
    }
}

/// A column with a list of numbers in each row.
#[derive(Clone, Debug)]
pub struct Lists<T: Number> {
    level: Level,
    numbers: Numbers<T>,
}

impl<T: Number> Lists<T> {
    pub(super) fn new(name: &str, array: &ArrayRef) -> Result<Self, Invalid> {
        let (level, items) = Level::new(name, array)?;
        Ok(Self { level, numbers: Numbers::new(name, &items)? })
    }

    /// One row, unless it holds a null or a value that does not fit `T`.
    #[inline]
    pub fn row(&self, row: usize) -> Result<&[T], Invalid> {
        self.numbers.get(self.level.items(&self.numbers.name, row..row + 1)?)
    }

    /// The same lists, with each value changed.
    #[must_use]
    pub fn map(mut self, change: impl Fn(T) -> T) -> Self {
        self.numbers.values = self.numbers.values.iter().map(|&value| change(value)).collect::<Vec<_>>().into();
        self
    }

    /// Every row, on the same condition.
    pub fn all(&self) -> Result<JaggedRef<'_, T>, Invalid> {
        self.rows(0..self.level.offsets.len() - 1)
    }

    #[inline]
    fn rows(&self, rows: Range<usize>) -> Result<JaggedRef<'_, T>, Invalid> {
        self.numbers.get(self.level.items(&self.numbers.name, rows.clone())?)?;
        Ok(JaggedRef { offsets: &self.level.offsets[rows.start..=rows.end], values: &self.numbers.values })
    }
}

/// A column of lists that the table may lack.
#[derive(Clone, Debug)]
pub struct OptionalLists<T: Number>(pub Option<Lists<T>>);

impl<T: Number> OptionalLists<T> {
    /// One row, if the column is there.
    #[inline]
    pub fn row(&self, row: usize) -> Result<Option<&[T]>, Invalid> {
        self.0.as_ref().map(|lists| lists.row(row)).transpose()
    }
}

/// A column with a list of lists of numbers in each row.
#[derive(Clone, Debug)]
pub struct NestedLists<T: Number> {
    outer: Level,
    inner: Lists<T>,
}

impl<T: Number> NestedLists<T> {
    pub(super) fn new(name: &str, array: &ArrayRef) -> Result<Self, Invalid> {
        let (outer, items) = Level::new(name, array)?;
        Ok(Self { outer, inner: Lists::new(name, &items)? })
    }

    /// Whether a row is not null as a whole.
    pub fn is_stored(&self, row: usize) -> bool {
        self.outer.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
    }

    /// One row, unless it holds a null or a value that does not fit `T`.
    #[inline]
    pub fn row(&self, row: usize) -> Result<JaggedRef<'_, T>, Invalid> {
        self.inner.rows(self.outer.items(&self.inner.numbers.name, row..row + 1)?)
    }
}
