use icekeel_format::{Codec, PageHeader, PageKind, check_delta_counts, check_footer, put_varint};
use parquet::basic::Encoding;

const CODECS: [Codec; 7] =
    [Codec::Uncompressed, Codec::Snappy, Codec::Gzip, Codec::Brotli, Codec::Lz4, Codec::Lz4Raw, Codec::Zstd];

fn text(bytes: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(bytes as u64);
    (0..bytes).map(|_| random.u8(b'a'..b'e')).collect()
}

#[test]
fn every_codec_restores_a_page_after_its_levels() {
    for codec in CODECS {
        for page in [0, 1, 1000, 700_000].map(text) {
            let stored = codec.compress(&page, None).unwrap();
            assert_eq!(
                codec.decompress(b"levels", &stored, page.len()).unwrap(),
                [b"levels", &page[..]].concat(),
                "{codec:?}"
            );
        }
    }
}

#[test]
fn every_codec_refuses_a_false_size() {
    for codec in CODECS {
        let stored = codec.compress(&text(1000), None).unwrap();
        for size in [999, 1001, i32::MAX as usize] {
            assert!(codec.decompress(&[], &stored, size).is_err(), "{codec:?} {size}");
        }
    }
}

#[test]
fn a_hadoop_lz4_frame_may_hold_several_blocks() {
    let page = text(3000);
    let mut frame = 3000u32.to_be_bytes().to_vec();
    for part in page.chunks(1024) {
        let block = Codec::Lz4Raw.compress(part, None).unwrap();
        frame.extend((block.len() as u32).to_be_bytes());
        frame.extend(block);
    }
    assert_eq!(Codec::Lz4.decompress(&[], &frame, 3000).unwrap(), page);
}

#[test]
fn a_header_is_parsed_only_when_whole_and_checks_its_page() {
    let mut page = PageHeader::of_data_page(b"stored", 70_000, 300, Encoding::PLAIN);
    page.extend(b"stored");
    let (header, length) = PageHeader::parse(&page).unwrap().unwrap();
    assert_eq!((header.uncompressed_size, header.compressed_size, header.values), (70_000, 6, 300));
    assert!((0..length).all(|cut| PageHeader::parse(&page[..cut]).unwrap().is_none()));
    assert!(header.verify(&page[length..]).is_ok() && header.verify(b"stoned").is_err());
}

#[test]
fn a_schema_too_deep_for_the_stack_is_refused() {
    let footer = |depth: u64| {
        let mut bytes = vec![0x29, 0xfc];
        put_varint(&mut bytes, depth + 1);
        (0..depth).for_each(|_| bytes.extend([0x55, 0x02, 0x00]));
        [bytes, vec![0, 0]].concat()
    };
    assert!(check_footer(&footer(100)).is_ok());
    assert!(check_footer(&footer(100_000)).unwrap_err().to_string().contains("nests deeper than 128"));
}

#[test]
fn a_delta_page_cannot_claim_more_values_than_its_header() {
    let kind =
        PageKind::DataV2 { nulls: 0, rows: 1, definition_bytes: 0, repetition_bytes: 0, compressed: false };
    let header = PageHeader {
        kind,
        uncompressed_size: 0,
        compressed_size: 0,
        checksum: None,
        values: 1,
        encoding: Encoding::DELTA_BYTE_ARRAY,
    };
    let page = |suffixes: u64| {
        let mut bytes = Vec::new();
        [128, 4, 1, 0, 128, 4, suffixes, 0].into_iter().for_each(|number| put_varint(&mut bytes, number));
        bytes
    };
    assert!(check_delta_counts(&header, &page(1), 0).is_ok());
    assert!(check_delta_counts(&header, &page(1 << 50), 0).is_err());
}
