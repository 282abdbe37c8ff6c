use crate::{Data, Declared};

#[test]
fn one_text_is_one_label_however_it_is_encoded() {
    let mut data = Data::new();
    data.set_labels("g", ["Z\u{fc}rich", "Bern", "Zu\u{308}rich ", " Bern"].map(Some));
    let index = Declared { is_index: true, sizes: vec![None], ..Declared::new("g") };
    let data = data.completed(&[index]).unwrap();
    assert_eq!(data.get("g").unwrap().1, [2.0, 1.0, 2.0, 1.0]);
    assert_eq!(data.codings()[0].labels, ["Bern", "Z\u{fc}rich"]);
}
