float normal_cdf(float d) { return 0.5f * erfc(-d * M_SQRT1_2_F); }

kernel void black_scholes(global const float *spots, global const float *strikes,
                          global const float *years, global float *calls, float rate,
                          float volatility, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float spot = spots[i], strike = strikes[i], t = years[i];
    float spread = volatility * sqrt(t);
    float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * t) / spread;
    calls[i] = spot * normal_cdf(d1) - strike * exp(-rate * t) * normal_cdf(d1 - spread);
}
