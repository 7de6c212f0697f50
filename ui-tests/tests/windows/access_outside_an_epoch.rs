fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let window = world.window(vec![0.0])?;
        window.put(&[1.0], 0, 0)
    })
}
