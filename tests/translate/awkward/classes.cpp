/* C++. */
#include "cases.h"
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <vector>

namespace
{
struct Rheology {
  virtual double Stress(double strain) const = 0;
};

struct Linear : Rheology {
  double stiffness = 2;
  double Stress(double strain) const override
  {
    return stiffness * strain;
  }
};

struct Power : Rheology {
  std::vector<double> exponents{1.5, 2.5};
  double              Stress(double strain) const override
  {
    return std::pow(std::abs(strain), exponents.at(1));
  }
};

Linear                        linear;
Power                         power;
std::vector<Rheology *>       rheologies{&linear, &power, &power, &linear};
std::function<double(double)> source = [](double x) { return modulus * std::sin(x); };

APART double Scale()
{
  static const double scale = std::exp(linear.stiffness);

  return scale;
}

const double scaleAtStart = Scale();
} // namespace

CASE(Virtual, ARITHMETIC)
{
  f[0] = rheologies[1]->Stress(u[0]) + source(u[1]) * Scale();
}

CASE(VirtualByData, WHOLE)
{
  f[0] = rheologies.at(static_cast<int>(u[0] + 2))->Stress(u[1]);
}

CASE(Containers, ARITHMETIC)
{
  std::vector<double>   v(u, u + dim * dim), w(dim);
  std::array<double, 3> a{u[0], u[1], u[2]};

  for (int d = 0; d < 2 * dim; d++) w.push_back(std::max(v[d], 0.5));
  std::copy(w.begin(), w.end(), f);
  f[20] = *std::max_element(a.begin(), a.end());
}

FAILING(Throws, PARTLY, "it calls __cxa_allocate_exception")
{
  if (u[0] < -1) throw std::runtime_error("too small");
  f[0] = u[0];
}

/* It sets the variable at its first call. */
FAILING(FirstCall, REFUSED, "it calls __cxa_guard_acquire")
{
  static const double first = u[0];

  f[0] = first;
}
