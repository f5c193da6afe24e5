// Written by fit.py. Coefficients start with the constant term. An error is that of
// the function's result before any rounding, in units of 2^-24 or 2^-53.

// clang-format off

#define LN2_1 BY_TYPE(0x1.62e4p-1f, 0x1.62e42fefa38p-1)
#define LN2_2 BY_TYPE(0x1.7f7d1cp-20f, 0x1.ef35793c7673p-45)

#define LOG10_2_1 BY_TYPE(0x1.344p-2f, 0x1.34413509f78p-2)
#define LOG10_2_2 BY_TYPE(0x1.3509f8p-18f, 0x1.fef311f12b358p-46)

#define HALF_PI_1 BY_TYPE(0x1.921fb6p+0f, 0x1.921fb54442d18p+0)
#define HALF_PI_2 BY_TYPE(-0x1.777a5cp-25f, 0x1.1a62633145c07p-54)
#define HALF_PI_3 BY_TYPE(-0x1.ee59dap-50f, -0x1.f1976b7ed8fbcp-110)

#define TWO_THIRDS_1 BY_TYPE(0x1.555556p-1f, 0x1.5555555555555p-1)
#define TWO_THIRDS_2 BY_TYPE(-0x1.555556p-26f, 0x1.5555555555555p-55)

#define LARGE_ANGLE_EXPONENT BY_TYPE(18, 40)

// 2 / pi, from the bit that is worth 2^6.
static constant uint TWO_OVER_PI_float[] = {
    0x145f306, 0xdc9c882a, 0x53f84eaf, 0xa3ea69bb, 0x81b6c52b, 0x32788720, 0x83fca2c7};

// (exp(x) - 1) / x on [-0.3473, 0.3473]; error 0.03.
static constant float EXP_float[] = {
    0x1p+0f, 0x1.fffffcp-2f, 0x1.555416p-3f, 0x1.555828p-5f, 0x1.1268dcp-7f, 0x1.6ae612p-10f};

// (exp2(x) - 1) / x on [-0.501, 0.501]; error 0.03.
static constant float EXP2_float[] = {
    0x1.62e43p-1f, 0x1.ebfbdcp-3f, 0x1.c6aee6p-5f, 0x1.3b2d52p-7f, 0x1.5f400ep-10f, 0x1.41facp-13f};

// (exp10(x) - 1) / x on [-0.1508, 0.1508]; error 0.03.
static constant float EXP10_float[] = {
    0x1.26bb1cp+1f, 0x1.53524ap+1f, 0x1.046f66p+1f, 0x1.2bd9dcp+0f, 0x1.1585bp-1f, 0x1.a68aaep-3f};

// (expm1(x) - x) / x^2 on [-0.3473, 0.3473]; error 0.23.
static constant float EXPM1_float[] = {
    0x1p-1f, 0x1.5554aep-3f, 0x1.555486p-5f, 0x1.12290ep-7f, 0x1.6d9a98p-10f};

// (sinh(r) / r - 1) / x, where x = r^2, on [0, 0.1206]; error 0.23.
static constant float SINH_float[] = {
    0x1.5554aep-3f, 0x1.122912p-7f};

// (cosh(r) - 1) / x, where x = r^2, on [0, 0.1206]; error 0.00.
static constant float COSH_float[] = {
    0x1p-1f, 0x1.55547ep-5f, 0x1.6d9908p-10f};

// (log1p(x) - x) / x^2 on [-0.2929, 0.4142]; error 0.50.
static constant float LOG_float[] = {
    -0x1.fffffap-2f, 0x1.5556f4p-2f, -0x1.00049ap-2f, 0x1.98d2bep-3f, -0x1.535d1ep-3f,
    0x1.318522p-3f, -0x1.25051cp-3f, 0x1.65c8ccp-4f};

// ((2 atanh(s) / s - 2) / x - 2 / 3) / x, where x = s^2, on [0, 0.02944]; error 0.03.
static constant float ATANH_float[] = {
    0x1.997b3cp-2f, 0x1.2f54bap-2f};

// (sin(r) / r - 1) / x, where x = r^2, on [0, 0.6406]; error 0.07.
static constant float SIN_float[] = {
    -0x1.555544p-3f, 0x1.110674p-7f, -0x1.99007ep-13f};

// (cos(r) - 1) / x, where x = r^2, on [0, 0.6406]; error 0.63.
static constant float COS_float[] = {
    -0x1.ffffbp-2f, 0x1.553de2p-5f, -0x1.642adep-10f};

// (asin(r) / r - 1) / x, where x = r^2, on [0, 0.25]; error 0.08.
static constant float ASIN_float[] = {
    0x1.5555c8p-3f, 0x1.3301e2p-4f, 0x1.747e7ep-5f, 0x1.8c264p-6f, 0x1.596eccp-5f};

// (atan(r) / r - 1) / x, where x = r^2, on [0, 1]; error 0.28.
static constant float ATAN_float[] = {
    -0x1.5554dcp-2f, 0x1.9978f2p-3f, -0x1.230ad2p-3f, 0x1.b4e0dap-4f, -0x1.35560cp-4f,
    0x1.61fc56p-5f, -0x1.0c2a48p-6f, 0x1.7ecebap-9f};

// erf(r) / r - 1, where x = r^2, on [0, 1]; error 0.65.
static constant float ERF_NEAR_float[] = {
    0x1.06eba2p-3f, -0x1.812688p-2f, 0x1.ce0bbp-4f, -0x1.b5be34p-6f, 0x1.42c04ep-8f,
    -0x1.28c172p-11f};

// log(erfc(x + 1)) on [0, 3]; error 0.26.
static constant float ERF_FAR_float[] = {
    -0x1.d97fcp+0f, -0x1.51c964p+1f, -0x1.afbb72p-1f, -0x1.5015a2p-5f, 0x1.27c3c6p-7f,
    -0x1.2d9446p-10f};

// erfc(a) exp(a^2) (a + 3), where x = a / (a + 3) - 1 / 2, on [-0.5, 0.2778]; error 0.04.
static constant float ERFC_float[] = {
    0x1.12f21ep+0f, -0x1.c44c48p+0f, 0x1.2e3266p+1f, -0x1.3deac6p+1f, 0x1.e997a6p+0f,
    -0x1.b7c14cp-1f, -0x1.41fd06p-4f, 0x1.93d668p-2f, -0x1.f6f7dcp-4f, -0x1.5337e4p-3f};

// gamma(z) exp(z - 1) / z^(z - 1 / 2), where x = 1 / z - 1 / 2, on [-0.5, 0.5]; error 0.23.
static constant float STIRLING_float[] = {
    0x1.ec0fc4p-1f, 0x1.40a23p-4f, -0x1.c8927p-14f, -0x1.b49e54p-10f, 0x1.51fcfap-11f,
    -0x1.517c4ep-18f, -0x1.38fe74p-13f};

// lgamma(x + 2) / (x (x + 1)) on [-1, 1]; error 0.36.
static constant float LGAMMA_float[] = {
    0x1.b0ee6p-2f, -0x1.9ae648p-4f, 0x1.0e0deep-5f, -0x1.95d4b8p-7f, 0x1.472046p-8f,
    -0x1.138508p-9f, 0x1.ef1a5ep-11f, -0x1.be47acp-12f, 0x1.11dd9cp-13f, -0x1.b76aap-15f,
    0x1.47f718p-14f, -0x1.450b62p-15f};

// 2 / pi, from the bit that is worth 2^13.
static constant ulong TWO_OVER_PI_double[] = {
    0x28be60db93910, 0x54a7f09d5f47d4d3, 0x77036d8a5664f10e, 0x4107f9458eaf7aef, 0x1586dc91b8e90937,
    0x4b801924bba82746, 0x4873f877ac72c4a6, 0x9cfba208d7d4baed, 0x1213a671c09ad17d,
    0xf904e64758e60d4c, 0xe7d272117e2ef7e4, 0xa0ec7fe25fff7816, 0x603fbcbc462d6829,
    0xb47db4d9fb3c9f2c, 0x26dd3d18fd9a797f, 0xa8b5d49eeb1faf97, 0xc5ecf41ce7de294a,
    0x4ba9afed7ec47e35, 0x7421580cc11bf1ed};

// (exp(x) - 1) / x on [-0.3473, 0.3473]; error 0.03.
static constant double EXP_double[] = {
    0x1p+0, 0x1.000000000000bp-1, 0x1.55555555554bp-3, 0x1.5555555550033p-5, 0x1.11111111300aep-7,
    0x1.6c16c185aa5f3p-10, 0x1.a01a010ff22abp-13, 0x1.a019967db34c2p-16, 0x1.71df4b2d9b512p-19,
    0x1.28b06ab8f0072p-22, 0x1.ad5820fa442abp-26};

// (exp2(x) - 1) / x on [-0.501, 0.501]; error 0.03.
static constant double EXP2_double[] = {
    0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a5p-3, 0x1.c6b08d7049fe3p-5, 0x1.3b2ab6fb9ffdcp-7,
    0x1.5d87fe78ce196p-10, 0x1.4309130f1dccbp-13, 0x1.ffcbfba73c0c1p-17, 0x1.62bfc6e3c71b4p-20,
    0x1.b5267fb2a1af8p-24, 0x1.e61ca2e04a0e1p-28, 0x1.e79a2cf658eadp-32};

// (exp10(x) - 1) / x on [-0.1508, 0.1508]; error 0.03.
static constant double EXP10_double[] = {
    0x1.26bb1bbb55516p+1, 0x1.53524c73cea78p+1, 0x1.0470591de2c26p+1, 0x1.2bd7609fd4dfbp+0,
    0x1.1429ffd1f42b2p-1, 0x1.a7ed70a24445bp-3, 0x1.16e4df6294afcp-4, 0x1.41165db404c0ep-6,
    0x1.4898b6c316a9cp-8, 0x1.2f753e99fb70fp-10, 0x1.f99400dd8d16ap-13};

// (expm1(x) - x) / x^2 on [-0.3473, 0.3473]; error 0.16.
static constant double EXPM1_double[] = {
    0x1.0000000000005p-1, 0x1.555555555555cp-3, 0x1.5555555552025p-5, 0x1.111111110e658p-7,
    0x1.6c16c17f6fddcp-10, 0x1.a01a01b609a35p-13, 0x1.a019a5d33ec85p-16, 0x1.71dde987f214ep-19,
    0x1.28a364fb519bp-22, 0x1.af7787608ae35p-26};

// (sinh(r) / r - 1) / x, where x = r^2, on [0, 0.1206]; error 0.00.
static constant double SINH_double[] = {
    0x1.5555555555559p-3, 0x1.111111110f646p-7, 0x1.a01a01b014124p-13, 0x1.71ddf7d138235p-19,
    0x1.af5fb5c15ccc1p-26};

// (cosh(r) - 1) / x, where x = r^2, on [0, 0.1206]; error 0.03.
static constant double COSH_double[] = {
    0x1.000000000000cp-1, 0x1.555555554fe3bp-5, 0x1.6c16c1860ece4p-10, 0x1.a01995830dc68p-16,
    0x1.28b1419c34337p-22};

// (log1p(x) - x) / x^2 on [-0.2929, 0.4142]; error 0.45.
static constant double LOG_double[] = {
    -0x1.ffffffffffffbp-2, 0x1.55555555551a4p-2, -0x1.000000000088ep-2, 0x1.9999999a32f2fp-3,
    -0x1.5555555534917p-3, 0x1.249248e04ff8dp-3, -0x1.ffffff89dc1cap-4, 0x1.c71c8f10a7037p-4,
    -0x1.9999ca9366d6fp-4, 0x1.7459aca5cb97p-4, -0x1.554d210f4a2cp-4, 0x1.3b4c56d483ecp-4,
    -0x1.2548e79412ecep-4, 0x1.0f38c908dc622p-4, -0x1.eee2158638558p-5, 0x1.e95687033520bp-5,
    -0x1.1600658e065e4p-4, 0x1.0319484e22c6bp-4, -0x1.cfbd6d9b5252p-6};

// ((2 atanh(s) / s - 2) / x - 2 / 3) / x, where x = s^2, on [0, 0.02944]; error 0.00.
static constant double ATANH_double[] = {
    0x1.9999999999b3p-2, 0x1.2492492457dbbp-2, 0x1.c71c722d5dcf6p-3, 0x1.745ce9e65faa6p-3,
    0x1.3b1eeb7cc23f3p-3, 0x1.0f7ff6cd32ff9p-3, 0x1.0e422fa75c1ddp-3};

// (sin(r) / r - 1) / x, where x = r^2, on [0, 0.6406]; error 0.04.
static constant double SIN_double[] = {
    -0x1.5555555555545p-3, 0x1.111111110f287p-7, -0x1.a01a019b51557p-13, 0x1.71de34cfc2016p-19,
    -0x1.ae5de1fb96b5bp-26, 0x1.5d6c80c728cf8p-33};

// (cos(r) - 1) / x, where x = r^2, on [0, 0.6406]; error 0.60.
static constant double COS_double[] = {
    -0x1.fffffffffff8bp-2, 0x1.555555554e631p-5, -0x1.6c16c1634f829p-10, 0x1.a019f76c7f2f7p-16,
    -0x1.27defc83ece4ep-22, 0x1.1b752d5e4b26bp-29};

// (asin(r) / r - 1) / x, where x = r^2, on [0, 0.25]; error 0.13.
static constant double ASIN_double[] = {
    0x1.555555555539p-3, 0x1.333333336e787p-4, 0x1.6db6db427dc97p-5, 0x1.f1c72c382e0e2p-6,
    0x1.6e89f44fbb6f8p-6, 0x1.1c6be0d1d2591p-6, 0x1.c6fdd184e211fp-7, 0x1.8ec29433b545bp-7,
    0x1.abd2f8ab57654p-8, 0x1.3ff21e44d662cp-6, -0x1.09cf092fd6187p-6, 0x1.056bf7b0806eap-5};

// (atan(r) / r - 1) / x, where x = r^2, on [0, 1]; error 0.25.
static constant double ATAN_double[] = {
    -0x1.555555555544cp-2, 0x1.99999999840fep-3, -0x1.2492491fa1d51p-3, 0x1.c71c709e0c039p-4,
    -0x1.745d023018567p-4, 0x1.3b12b2dea2688p-4, -0x1.11089cb424958p-4, 0x1.e17813cdcba62p-5,
    -0x1.ad32ac55bc5dbp-5, 0x1.7ee3cafac9f7fp-5, -0x1.4f44bc00b4c33p-5, 0x1.17152369355cp-5,
    -0x1.a724aef42e5e5p-6, 0x1.162a2d03190f1p-6, -0x1.2cf4367937c8p-7, 0x1.f96597433b20dp-9,
    -0x1.3124c456f9ae1p-10, 0x1.d3b0e3833f011p-13, -0x1.53dd18a88586dp-16};

// erf(r) / r - 1, where x = r^2, on [0, 1]; error 0.06.
static constant double ERF_NEAR_double[] = {
    0x1.06eba8214db68p-3, -0x1.812746b0379c2p-2, 0x1.ce2f21a041017p-4, -0x1.b82ce3120629ap-6,
    0x1.565bccfa9a576p-8, -0x1.c02db072f095fp-11, 0x1.f9a2bf73d5765p-14, -0x1.f4ca9499d79d9p-17,
    0x1.b9827b3257bedp-20, -0x1.5c16e4010187fp-23, 0x1.d7849ba1ea8afp-27, -0x1.ace0159202ae5p-31};

// log(erfc(x + 1)) on [0, 5]; error 0.96.
static constant double ERF_FAR_double[] = {
    -0x1.d97fbf27aa2a4p+0, -0x1.51c9b0006c049p+1, -0x1.afabc11a42858p-1, -0x1.5477f07c7e129p-5,
    0x1.48c9cede55e74p-7, -0x1.033eeb72cb37fp-9, 0x1.f195d6935a7bdp-13, 0x1.bb50fc1a0825p-16,
    -0x1.cc308b8a32de4p-16, 0x1.4e875637308ccp-17, -0x1.43b4d34730b59p-19, 0x1.a8f6a5d5e3b36p-22,
    -0x1.3803cd1b253f6p-25, -0x1.7e505e381755p-33, 0x1.dc686b918d6afp-32, -0x1.279d594d9a62p-35};

// erfc(a) exp(a^2) (a + 3), where x = a / (a + 3) - 1 / 2, on [-0.5, 0.4016]; error 0.52.
static constant double ERFC_double[] = {
    0x1.12f21ddd9f5e2p+0, -0x1.c44c471baa369p+0, 0x1.2e326945de28p+1, -0x1.3deb21415e712p+1,
    0x1.e995f11b1d2f2p+0, -0x1.b78993d57988bp-1, -0x1.3dd3e730a55fap-4, 0x1.8dae399e9b973p-2,
    -0x1.1f78dead92672p-3, -0x1.2238dcbb9bd31p-3, 0x1.c324bf4b27828p-4, 0x1.fdf5ab012dbe1p-5,
    -0x1.251474bd6cafdp-4, -0x1.3e44ea79c04aep-5, 0x1.72b9cdeddacddp-5, 0x1.08a4bb17638dp-5,
    -0x1.b24e17dd4234fp-6, -0x1.d281aa368cae3p-6, 0x1.8139f7f1a0e99p-7, 0x1.48c93ad218421p-6,
    -0x1.157b9a8cd1cd5p-9, -0x1.d09fb29d0ca8bp-8};

// gamma(z) exp(z - 1) / z^(z - 1 / 2), where x = 1 / z - 1 / 2, on [-0.5, 0.5]; error 0.65.
static constant double STIRLING_double[] = {
    0x1.ec0fc3281b1e4p-1, 0x1.40a1fc89e3326p-4, -0x1.c7c30936a85c8p-14, -0x1.b302ff483f71dp-10,
    0x1.502ac2ce7c3eap-11, -0x1.cf205ac88d9ebp-15, -0x1.0a129d2cded88p-13, 0x1.f550c51a9a231p-14,
    -0x1.d56c8642b42b5p-15, -0x1.225e3b132f57ap-19, 0x1.22711c2d7ba31p-15, -0x1.56b815ddb9447p-15,
    0x1.cd7413582ecfdp-16, -0x1.15b9c6d3f2c05p-17, -0x1.8e0e397a77f58p-20, 0x1.38bcc32ffe7ffp-16,
    -0x1.f5d7d8fe93095p-15, 0x1.822c02c84f2e3p-15, 0x1.67c17a66420bcp-15, -0x1.bfa516784ffe6p-15};

// lgamma(x + 2) / (x (x + 1)) on [-1, 1]; error 0.99.
static constant double LGAMMA_double[] = {
    0x1.b0ee6072093cfp-2, -0x1.9ae6509ea10b6p-4, 0x1.0e0c9df292cd7p-5, -0x1.95ce223a97611p-7,
    0x1.479748549140fp-8, -0x1.145121fc94a91p-9, 0x1.dfebcef1d03ffp-11, -0x1.a96a3e89bfa57p-12,
    0x1.7ed74f302b398p-13, -0x1.5c86eeef62628p-14, 0x1.402c3309f8637p-15, -0x1.284b3cb1e013ap-16,
    0x1.1414e52a268ep-17, -0x1.027da613aa5a2p-18, 0x1.e108a8e85e50cp-20, -0x1.c3b6ebe10a8d6p-21,
    0x1.d2bca01fd2657p-22, -0x1.c7b12b9dc95cfp-23, 0x1.b5e99aee6eb1cp-25, -0x1.3f00bd1307208p-26,
    0x1.da2b86b797badp-25, -0x1.0235bf5f4671bp-25, -0x1.c7158ba89529ap-27, 0x1.07f306c99026bp-27,
    0x1.972828ddd996cp-28, -0x1.a57cc14079cc7p-29};

// (sin(r) / r - 1) / x, where x = r^2, on [0, 2.563]; error 0.12.
static constant float WIDE_SIN_float[] = {
    -0x1.55554ap-3f, 0x1.110e8ep-7f, -0x1.9f627ep-13f, 0x1.5cf7b2p-19f};

// (cos(r) - 1) / x, where x = r^2, on [0, 2.499]; error 0.94.
static constant float WIDE_COS_float[] = {
    -0x1.ffffdp-2f, 0x1.554f82p-5f, -0x1.6b33fep-10f, 0x1.84cdc6p-16f};

// 2 (exp2(x) - 1) / x on [-0.5, 0.5]; error 1.53.
static constant float TWICE_EXP2_float[] = {
    0x1.62e42ap+0f, 0x1.ebf9bcp-2f, 0x1.c6b754p-4f, 0x1.3cea88p-6f, 0x1.5bb9f4p-9f};

// (log1p(x) - x) / x^2 on [-0.2929, 0.4142]; error 3.00.
static constant float SHORT_LOG_float[] = {
    -0x1.00006cp-1f, 0x1.5558f4p-2f, -0x1.ff692ap-3f, 0x1.97b15cp-3f, -0x1.6124p-3f, 0x1.4b60bp-3f,
    -0x1.9cfae6p-4f};

// clang-format on
