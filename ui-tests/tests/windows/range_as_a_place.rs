fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut window = world.window(vec![0.0])?;
        window.fence(|epoch| epoch.put(&[1.0], 0, 0..1))
    })
}
