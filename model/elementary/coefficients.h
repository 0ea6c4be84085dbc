// Written by coefficients.py. BY_TYPE picks the float32 or the float64 form.
#ifndef CUSIM_MODEL_ELEMENTARY_COEFFICIENTS_H
#define CUSIM_MODEL_ELEMENTARY_COEFFICIENTS_H
// clang-format off

#define ROOT_OF_HALF BY_TYPE(0x1.6a09e6p-1F, 0x1.6a09e667f3bcdp-1)
#define LOG2_OF_E BY_TYPE(0x1.715476p+0F, 0x1.71547652b82fep+0)
#define TWO_OVER_PI BY_TYPE(0x1.45f306p-1F, 0x1.45f306dc9c883p-1)
#define TWO_THIRDS_HIGH BY_TYPE(0x1.555556p-1F, 0x1.5555555555555p-1)
#define TWO_THIRDS_LOW BY_TYPE(-0x1.555556p-26F, 0x1.5555555555555p-55)
#define LOG10_OF_E_HIGH BY_TYPE(0x1.bcb7b2p-2F, 0x1.bcb7b1526e50ep-2)
#define LOG10_OF_E_LOW BY_TYPE(-0x1.5b235ep-27F, 0x1.95355baaafad3p-57)
#define HALF_PI_HIGH BY_TYPE(0x1.921fb6p+0F, 0x1.921fb54442d18p+0)
#define HALF_PI_LOW BY_TYPE(-0x1.777a5cp-25F, 0x1.1a62633145c07p-54)
#define HALF_PI_LOWEST BY_TYPE(-0x1.ee59dap-50F, -0x1.f1976b7ed8fbcp-110)

// The product of a high part with any exponent is exact.
#define LOG_OF_2_HIGH BY_TYPE(0x1.62e4p-1F, 0x1.62e42fefa38p-1)
#define LOG_OF_2_LOW BY_TYPE(0x1.7f7d1cp-20F, 0x1.ef35793c7673p-45)
#define LOG10_OF_2_HIGH BY_TYPE(0x1.3442p-2F, 0x1.34413509f78p-2)
#define LOG10_OF_2_LOW BY_TYPE(-0x1.95ec1p-19F, 0x1.fef311f12b358p-46)

// 2 / pi, 64 bits to a word, from the word before the point.
#define TWO_OVER_PI_WORDS \
    0x0000000000000000U, 0xA2F9836E4E441529U, 0xFC2757D1F534DDC0U, 0xDB6295993C439041U, \
    0xFE5163ABDEBBC561U, 0xB7246E3A424DD2E0U, 0x06492EEA09D1921CU, 0xFE1DEB1CB129A73EU, \
    0xE88235F52EBB4484U, 0xE99C7026B45F7E41U, 0x3991D639835339F4U, 0x9C845F8BBDF9283BU, \
    0x1FF897FFDE05980FU, 0xEF2F118B5A0A6D1FU, 0x6D367ECF27CB09B7U, 0x4F463F669E5FEA2DU, \
    0x7527BAC7EBE5F17BU, 0x3D0739F78A5292EAU, 0x6BFB5FB11F8D5D08U, 0x56033046FC7B6BABU

// exp(x) = 1 + x + x^2 P(x)
#define EXP_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(FMA(0x1.685b68p-10F, x, 0x1.123d58p-7F), x, 0x1.555b92p-5F), x, \
    0x1.55548cp-3F), x, 0x1.fffff8p-2F), \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(0x1.adf4716b7bca6p-26, x, \
    0x1.28b14c1959f89p-22), x, 0x1.71dedb99c368ep-19), x, 0x1.a0199574609bep-16), x, \
    0x1.a01a014b6b67cp-13), x, 0x1.6c16c18618286p-10), x, 0x1.1111111121932p-7), x, \
    0x1.555555554fde2p-5), x, 0x1.5555555555513p-3), x, 0x1.000000000000cp-1))

// float32: log(1 + x) = x + x^2 P(x). float64: 2 atanh(x) = 2x + x^3 P(x^2)
#define LOG_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(-0x1.325abp-4F, x, 0x1.06b52p-3F), x, \
    -0x1.0fa384p-3F), x, 0x1.22b8bep-3F), x, -0x1.5422bp-3F), x, 0x1.99a016p-3F), x, \
    -0x1.000432p-2F), x, 0x1.555558p-2F), x, -0x1.fffff8p-2F), \
    FMA(FMA(FMA(FMA(FMA(FMA(0x1.2f0ccd19fb262p-3, x, 0x1.39a0eaea502f7p-3), x, \
    0x1.746647f14b159p-3), x, 0x1.c71c51d6d7e76p-3), x, 0x1.249249423ac79p-2), x, \
    0x1.999999997f73fp-2), x, 0x1.5555555555594p-1))

// 2 atanh(x) = 2x + 2/3 x^3 + x^5 P(x^2)
#define POW_SERIES(x) BY_TYPE( \
    FMA(FMA(0x1.dfbc7p-3F, x, 0x1.2451d6p-2F), x, 0x1.999a02p-2F), \
    FMA(FMA(FMA(FMA(FMA(FMA(0x1.0e5947d226eefp-3, x, 0x1.0f7d46757259dp-3), x, \
    0x1.3b1f0bbbc38bcp-3), x, 0x1.745ce92082f44p-3), x, 0x1.c71c722fe74f2p-3), x, \
    0x1.2492492455c55p-2), x, 0x1.9999999999b45p-2))

// sinh(x) = x + x^3 P(x^2)
#define SINH_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(0x1.76771ep-19F, x, 0x1.a01c22p-13F), x, 0x1.1110eap-7F), x, 0x1.555556p-3F), \
    FMA(FMA(FMA(FMA(FMA(FMA(0x1.b52ea7510497dp-41, x, 0x1.6118dfb2fe615p-33), x, \
    0x1.ae646b4cd4e38p-26), x, 0x1.71de3a4056daap-19), x, 0x1.a01a01a0318d3p-13), x, \
    0x1.111111111104p-7), x, 0x1.5555555555556p-3))

// tanh(x) = x + x^3 P(x^2)
#define TANH_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(FMA(-0x1.7567ecp-8F, x, 0x1.52095ep-6F), x, -0x1.b8378p-5F), x, \
    0x1.1106fep-3F), x, -0x1.555532p-2F), \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(-0x1.0d1ca4041bdf4p-16, x, \
    0x1.4345fb3785c34p-14), x, -0x1.df32372eccf59p-13), x, 0x1.3361643c7a234p-11), x, \
    -0x1.7d67dd1e84383p-10), x, 0x1.d6cf12fb7eabfp-9), x, -0x1.226e157319413p-7), x, \
    0x1.664f4772eeaap-6), x, -0x1.ba1ba1b4d37dep-5), x, 0x1.111111110a79dp-3), x, \
    -0x1.55555555554f9p-2))

// erf(x) = 1 - exp(-x - x P(x))
#define ERF_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(-0x1.34aa4p-17F, x, 0x1.ec3026p-14F), x, \
    -0x1.4ba4c2p-11F), x, 0x1.b53d74p-10F), x, -0x1.554eeep-13F), x, -0x1.39c502p-6F), x, \
    0x1.a4f984p-4F), x, 0x1.45f2fep-1F), x, 0x1.06eba8p-3F), \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA( \
    FMA(FMA(FMA(FMA(FMA(-0x1.c557503df4807p-49, x, 0x1.41b78607fd522p-43), x, \
    -0x1.a6e12d3219c08p-39), x, 0x1.54c94b84631c6p-35), x, -0x1.76f931219f309p-32), x, \
    0x1.278b2cf52012cp-29), x, -0x1.5151b77161912p-27), x, 0x1.0c1ac9a18dae5p-25), x, \
    -0x1.e43b8c75b56b9p-25), x, -0x1.158b8942b31c6p-25), x, 0x1.45bc071b9dd28p-21), x, \
    -0x1.182f52ca386a6p-19), x, 0x1.abfb087366996p-19), x, 0x1.a2e59ee40dcc7p-19), x, \
    -0x1.efa447a362b9ep-16), x, 0x1.0e2058cc2d2fp-14), x, 0x1.b2b84f48b170fp-16), x, \
    -0x1.35667f9e31e06p-11), x, 0x1.bca698c37a787p-10), x, -0x1.b6b6a94610c52p-13), x, \
    -0x1.3966858f4d1aep-6), x, 0x1.a4f4e2a1a616ep-4), x, 0x1.45f306dc9c8fdp-1), x, \
    0x1.06eba8214db67p-3))

// sin(x) = x + x^3 P(x^2)
#define SIN_SERIES(x) BY_TYPE( \
    FMA(FMA(-0x1.99236p-13F, x, 0x1.1106d4p-7F), x, -0x1.555544p-3F), \
    FMA(FMA(FMA(FMA(FMA(0x1.5d8e4f9d34a4ap-33, x, -0x1.ae5e54bf4d91fp-26), x, \
    0x1.71de355f5386cp-19), x, -0x1.a01a019bf261dp-13), x, 0x1.111111110f75ep-7), x, \
    -0x1.5555555555548p-3))

// cos(x) = 1 + x^2 P(x^2)
#define COS_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(0x1.99e324p-16F, x, -0x1.6c0c1ep-10F), x, 0x1.55554ap-5F), x, -0x1p-1F), \
    FMA(FMA(FMA(FMA(FMA(FMA(-0x1.8f9f7f0a19c7fp-37, x, 0x1.1ee9ccea46572p-29), x, \
    -0x1.27e4f7d9283ccp-22), x, 0x1.a01a019c68c8p-16), x, -0x1.6c16c16c14e4bp-10), x, \
    0x1.555555555554ap-5), x, -0x1p-1))

// tan(x) = x + x^3 P(x^2)
#define TAN_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(FMA(FMA(FMA(0x1.23194cp-8F, x, -0x1.60ec28p-15F), x, 0x1.6674c4p-7F), x, \
    0x1.5c07aep-6F), x, 0x1.baec8cp-5F), x, 0x1.110d2ap-3F), x, 0x1.555562p-2F), \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(0x1.5c5de246f9b47p-16, x, \
    -0x1.74ede18cd2fa4p-15), x, 0x1.73dc53345a41cp-14), x, -0x1.abe534df5c4a5p-16), x, \
    0x1.1cf9db78c79a5p-13), x, 0x1.d3070befe5cfp-13), x, 0x1.37ed8ddd4f249p-11), x, \
    0x1.7d5cee69de893p-10), x, 0x1.d6d912406a79bp-9), x, 0x1.226e1348967b7p-7), x, \
    0x1.664f49a015258p-6), x, 0x1.ba1ba1b496065p-5), x, 0x1.1111111117fabp-3), x, \
    0x1.55555555554f4p-2))

// asin(x) = x + x^3 P(x^2)
#define ASIN_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(FMA(0x1.58f46p-5F, x, 0x1.8caecep-6F), x, 0x1.747212p-5F), x, \
    0x1.330246p-4F), x, 0x1.5555c8p-3F), \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(0x1.04975b2137fa3p-5, x, \
    -0x1.075a90079030dp-6), x, 0x1.3e5cdb40af60fp-6), x, 0x1.ae2946e15bc09p-8), x, \
    0x1.8e7ce740fc94ep-7), x, 0x1.c70876a6feda2p-7), x, 0x1.1c6b575742861p-6), x, \
    0x1.6e89fd4d337c6p-6), x, 0x1.f1c72bdb3836fp-6), x, 0x1.6db6db438bf1dp-5), x, \
    0x1.333333336d0c6p-4), x, 0x1.5555555555399p-3))

// atan(x) = x + x^3 P(x^2)
#define ATAN_SERIES(x) BY_TYPE( \
    FMA(FMA(FMA(FMA(-0x1.a2c702p-5F, x, 0x1.9f9fa6p-4F), x, -0x1.223ef2p-3F), x, \
    0x1.997a02p-3F), x, -0x1.55550ep-2F), \
    FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(FMA(0x1.4a632653adb79p-7, x, \
    -0x1.c0a61dfd8a72ep-6), x, 0x1.56adf5bc83a91p-5), x, -0x1.a37d29c620e8bp-5), x, \
    0x1.dfe2e9a30978cp-5), x, -0x1.10f2999696f6dp-4), x, 0x1.3b112f911adafp-4), x, \
    -0x1.745cf3ccf2c75p-4), x, 0x1.c71c70859f5dcp-4), x, -0x1.249249213821ep-3), x, \
    0x1.9999999990934p-3), x, -0x1.5555555555511p-2))

// clang-format on
#endif
