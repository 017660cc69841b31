//! Reads columns of long lists of numbers without nulls, such as the energies of all of a calorimeter's cells.
//!
//! Parquet gives each value a repetition and a definition level, and the library's reader unpacks and counts them all. That
//! takes longer than decoding the values. In long lists the levels are a few long runs, so here the rows are found from
//! those, and the library decodes each page's values as a flat column.

use std::collections::VecDeque;
use std::error::Error;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, GenericListArray, OffsetSizeTrait, PrimitiveArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, FieldRef};
use num_traits::AsPrimitive;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type as stored;
use parquet::errors::ParquetError;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::pages::Pages;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// Gives the next so many values of a column.
type Values = Box<dyn FnMut(usize) -> Result<ArrayRef> + Send>;

/// Shorter lists gain nothing.
const LEAST_MEAN_LENGTH: usize = 32;
const CONTRADICTION: &str = "its lists contradict its footer";

/// One column of one row group, read from front to back.
pub struct LongLists {
    list_type: DataType,
    pages: Arc<Pages>,
    /// The definition level of a value that is there.
    defined: u32,
    bare_pages: Sender<Page>,
    values: Values,
    /// Where each row that is known but not read starts, counted in values.
    starts: VecDeque<usize>,
    /// The rows and the values in the pages so far, and in all of them.
    seen: [usize; 2],
    declared: [usize; 2],
}

impl LongLists {
    /// The reader of these pages, if they are those of such a column.
    pub fn new(pages: Arc<Pages>, list_type: &DataType) -> Result<Option<Self>> {
        let (chunk, rows) = (&pages.chunk, pages.rows);
        let (DataType::List(item) | DataType::LargeList(item)) = list_type else { return Ok(None) };
        let column = chunk.column_descr();
        let count = usize::try_from(chunk.num_values())?;
        let has_nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt()) > Some(0);
        if has_nulls || column.max_rep_level() != 1 || count / LEAST_MEAN_LENGTH < rows {
            return Ok(None);
        }
        let flat = Arc::new(ColumnDescriptor::new(column.self_type_ptr(), 0, 0, column.path().clone()));
        let (bare_pages, queue) = channel();
        let Some(values) = values_of(item.data_type(), flat, Queue(queue)) else { return Ok(None) };
        Ok(Some(Self {
            list_type: list_type.clone(),
            defined: column.max_def_level().try_into()?,
            pages,
            bare_pages,
            values,
            starts: VecDeque::new(),
            seen: [0; 2],
            declared: [rows, count],
        }))
    }

    /// The next so many rows. An error may only mean that the column is not as simple as its footer suggests.
    pub fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        while self.starts.len() <= rows
            && let Some(page) = self.pages.next()?
        {
            let bare = self.without_levels(page)?;
            self.bare_pages.send(bare)?;
        }
        if self.starts.len() < rows {
            return Err(CONTRADICTION.into());
        }
        let end = self.starts.get(rows).copied().unwrap_or(self.seen[1]);
        let bounds = Vec::from_iter(self.starts.drain(..rows).chain([end]));
        let values = (self.values)(end - bounds[0])?;
        match &self.list_type {
            DataType::List(item) => lists::<i32>(item, &bounds, values),
            DataType::LargeList(item) => lists::<i64>(item, &bounds, values),
            _ => unreachable!("no other type has this reader"),
        }
    }

    /// Notes where the rows of a page start, and gives its values alone.
    fn without_levels(&mut self, page: Page) -> Result<Page> {
        let length_at = |start: usize| -> Result<usize> {
            let bytes = page.buffer().get(start..).and_then(<[u8]>::first_chunk).ok_or(CONTRADICTION)?;
            Ok(u32::from_le_bytes(*bytes) as usize)
        };
        let (repetitions, definitions) = match page {
            Page::DictionaryPage { .. } => return Ok(page),
            Page::DataPage { rep_level_encoding: Encoding::RLE, def_level_encoding: Encoding::RLE, .. } => {
                let middle = 4 + length_at(0)?;
                (4..middle, middle + 4..middle + 4 + length_at(middle)?)
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                let middle = rep_levels_byte_len as usize;
                (0..middle, middle..middle + def_levels_byte_len as usize)
            }
            Page::DataPage { .. } => return Err("its levels are not in runs".into()),
        };
        let count = page.num_values() as usize;
        let levels = |range| page.buffer().get(range).ok_or(CONTRADICTION);
        let Self { defined, starts, seen: [rows, values], declared, .. } = self;
        for_each_run(levels(definitions.clone())?, *defined, count, |level, _| level == *defined)?;
        for_each_run(levels(repetitions)?, 1, count, |level, length| {
            let run = *values..*values + length;
            *rows += if level == 0 { length } else { 0 };
            *values = run.end;
            let fits = level <= 1 && (1..=declared[0]).contains(rows) && *values <= declared[1];
            starts.extend(run.take(if fits && level == 0 { length } else { 0 }));
            fits
        })?;
        Ok(Page::DataPage {
            buf: page.buffer().slice(definitions.end..),
            num_values: page.num_values(),
            encoding: page.encoding(),
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }
}

/// Passes on each level and how often it comes in a row, for so many levels up to the `highest`, as long as `accepts` does.
/// They are in Parquet's mix of runs and packed bits.
fn for_each_run(
    mut bytes: &[u8],
    highest: u32,
    mut count: usize,
    mut accepts: impl FnMut(u32, usize) -> bool,
) -> Result<()> {
    let width = (u32::BITS - highest.leading_zeros()) as usize;
    while count > 0 {
        let digits = bytes.iter().take(5).position(|&byte| byte < 0x80).ok_or(CONTRADICTION)? + 1;
        let header = bytes[..digits].iter().rev().fold(0, |sum, &byte| sum << 7 | usize::from(byte & 0x7f));
        let is_packed = header & 1 == 1;
        let (size, length) = if is_packed { (header / 2 * width, header / 2 * 8) } else { (1, header / 2) };
        let (run, rest) = bytes[digits..].split_at_checked(size).ok_or(CONTRADICTION)?;
        let length = length.min(count);
        let bit = |place: usize| u32::from(run[place / 8] >> (place % 8) & 1);
        let level = |index: usize| (0..width).map(|digit| bit(index * width + digit) << digit).sum();
        if !if is_packed { (0..length).all(|index| accepts(level(index), 1)) } else { accepts(run[0].into(), length) } {
            return Err(CONTRADICTION.into());
        }
        bytes = rest;
        count -= length;
    }
    Ok(())
}

fn lists<O: OffsetSizeTrait>(item: &FieldRef, bounds: &[usize], values: ArrayRef) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::from_lengths(bounds.windows(2).map(|pair| pair[1] - pair[0]));
    Ok(Arc::new(GenericListArray::<O>::try_new(item.clone(), offsets, values, None)?))
}

/// The decoder of a flat `column` into this type, if there is one.
fn values_of(wanted: &DataType, column: ColumnDescPtr, pages: Queue) -> Option<Values> {
    Some(match (column.physical_type(), wanted) {
        (Physical::BOOLEAN, DataType::Boolean) => {
            decoder::<stored::BoolType>(column, pages, |values| Arc::new(BooleanArray::from(values)))
        }
        (Physical::FLOAT, DataType::Float32) => numbers::<stored::FloatType, Float32Type>(column, pages),
        (Physical::DOUBLE, DataType::Float64) => numbers::<stored::DoubleType, Float64Type>(column, pages),
        (Physical::INT32, DataType::Int8) => numbers::<stored::Int32Type, Int8Type>(column, pages),
        (Physical::INT32, DataType::Int16) => numbers::<stored::Int32Type, Int16Type>(column, pages),
        (Physical::INT32, DataType::Int32) => numbers::<stored::Int32Type, Int32Type>(column, pages),
        (Physical::INT32, DataType::UInt8) => numbers::<stored::Int32Type, UInt8Type>(column, pages),
        (Physical::INT32, DataType::UInt16) => numbers::<stored::Int32Type, UInt16Type>(column, pages),
        (Physical::INT32, DataType::UInt32) => numbers::<stored::Int32Type, UInt32Type>(column, pages),
        (Physical::INT64, DataType::Int64) => numbers::<stored::Int64Type, Int64Type>(column, pages),
        (Physical::INT64, DataType::UInt64) => numbers::<stored::Int64Type, UInt64Type>(column, pages),
        _ => return None,
    })
}

fn numbers<S: stored::DataType<T: AsPrimitive<A::Native>>, A: ArrowPrimitiveType>(
    column: ColumnDescPtr,
    pages: Queue,
) -> Values {
    decoder::<S>(column, pages, |values| {
        Arc::new(PrimitiveArray::<A>::new(Vec::from_iter(values.into_iter().map(AsPrimitive::as_)).into(), None))
    })
}

fn decoder<S: stored::DataType>(column: ColumnDescPtr, pages: Queue, array: fn(Vec<S::T>) -> ArrayRef) -> Values {
    let mut reader = ColumnReaderImpl::<S>::new(column, Box::new(pages));
    Box::new(move |count| {
        let mut values = Vec::with_capacity(count);
        reader.read_records(count, None, None, &mut values)?;
        if values.len() == count { Ok(array(values)) } else { Err(CONTRADICTION.into()) }
    })
}

/// The pages that have lost their levels. The decoder of a flat column only ever takes the next one.
struct Queue(Receiver<Page>);

impl Iterator for Queue {
    type Item = parquet::errors::Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.try_recv().ok().map(Ok)
    }
}

impl PageReader for Queue {
    fn get_next_page(&mut self) -> parquet::errors::Result<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> parquet::errors::Result<Option<PageMetadata>> {
        Err(ParquetError::NYI("looking ahead".into()))
    }

    fn skip_next_page(&mut self) -> parquet::errors::Result<()> {
        Err(ParquetError::NYI("skipping".into()))
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{ListArray, RecordBatch};
    use parquet::arrow::ArrowWriter;
    use parquet::arrow::arrow_reader::ArrowReaderMetadata;
    use parquet::file::properties::{WriterProperties, WriterVersion};

    use super::*;

    #[test]
    fn runs_and_packed_levels_are_read() {
        // A run of 300 threes, and then the levels 0, 1, 2, 3 and 1 in two bits each.
        let mut runs = Vec::new();
        let bytes = [0xd8, 0x04, 3, 3, 0b1110_0100, 0b01];
        let note = |level, length| (runs.push((level, length)), true).1;
        for_each_run(&bytes, 3, 305, note).unwrap();
        assert_eq!(runs, [(3, 300), (0, 1), (1, 1), (2, 1), (3, 1), (1, 1)]);
        assert!(for_each_run(&bytes[..5], 3, 305, |_, _| true).is_err());
    }

    #[test]
    fn rows_come_back_from_pages_of_any_kind_and_size() {
        let rows = [1, 700, 1, 1, 64, 3000, 9].map(|length| Some((0..length).map(|value| Some(60_000 - value % 50))));
        let column: ArrayRef = Arc::new(ListArray::from_iter_primitive::<UInt16Type, _, _>(rows));
        let batch = RecordBatch::try_from_iter([("quality", column.clone())]).unwrap();
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            for (has_dictionary, page_rows) in [(true, 1), (true, 100), (false, 2)] {
                let properties = WriterProperties::builder().set_writer_version(version).set_write_batch_size(1);
                let properties =
                    properties.set_dictionary_enabled(has_dictionary).set_data_page_row_count_limit(page_rows);
                let mut file = tempfile::NamedTempFile::new().unwrap();
                let mut writer = ArrowWriter::try_new(&mut file, batch.schema(), Some(properties.build())).unwrap();
                writer.write(&batch).and_then(|()| writer.close()).unwrap();
                let footer = ArrowReaderMetadata::load(file.as_file(), Default::default()).unwrap();
                let chunk = footer.metadata().row_group(0).column(0).clone();
                let pages = Arc::new(Pages::new(file.path().to_owned(), chunk, 7));
                let mut reader = LongLists::new(pages.clone(), column.data_type()).unwrap().unwrap();
                for (start, count) in [(0, 1), (1, 4), (5, 2)] {
                    rayon::broadcast(|_| pages.unpack_ahead());
                    assert_eq!(&reader.read(count).unwrap(), &column.slice(start, count));
                }
                assert!(reader.read(1).is_err());
            }
        }
    }
}
