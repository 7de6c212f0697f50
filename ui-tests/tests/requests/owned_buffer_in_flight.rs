fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut data = vec![1.0; 8];
        let request = world.isend(data, 0, 0)?;
        data[0] = 2.0;
        request.wait().map(drop)
    })
}
