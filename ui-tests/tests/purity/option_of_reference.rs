use reducible::reduce_op;

reduce_op! {
    fn count(cell: Option<std::rc::Rc<u8>>) -> bool { cell.is_some() }
}

fn main() {}
