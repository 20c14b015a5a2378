// A Kalman filter that follows an object's position and velocity from noisy measurements of its position.
// The matrices are small and static, so the whole state lives in registers.
//
//   terrace run examples/kalman.mlir --input '[1.1, 1.9, 3.2, 3.9, 5.1]'

!vector = tensor<2xf64>
!matrix = tensor<2x2xf64>

func.func @main(%measurements: tensor<?xf64>) -> tensor<?x2xf64> {
  %motion = graph.constant dense<[[1.0, 1.0], [0.0, 1.0]]> : !matrix
  %motion_noise = graph.constant dense<[[0.01, 0.0], [0.0, 0.01]]> : !matrix
  %sensor = graph.constant dense<[1.0, 0.0]> : !vector
  %sensor_noise = graph.constant dense<0.25> : tensor<f64>
  %first_mean = graph.constant dense<0.0> : !vector
  %first_covariance = graph.constant dense<[[10.0, 0.0], [0.0, 10.0]]> : !matrix

  %steps = graph.dim %measurements, 0 : tensor<?xf64>
  %last_mean, %last_covariance, %estimates = scan.scan %t to %steps
      sequence(%z = %measurements : tensor<?xf64>)
      state(%x = %first_mean : !vector, %p = %first_covariance : !matrix)
      trace(tensor<?x2xf64>) {
    // Predict: x = F x and P = F P F' + Q. `over` pairs the dimensions that are summed.
    %mean = graph.contract %motion, %x batch [] x [] over [1] x [0] : (!matrix, !vector) -> !vector
    %fp = graph.contract %motion, %p batch [] x [] over [1] x [0] : (!matrix, !matrix) -> !matrix
    %fpf = graph.contract %fp, %motion batch [] x [] over [1] x [1] : (!matrix, !matrix) -> !matrix
    %covariance = graph.add %fpf, %motion_noise : !matrix

    // The gain: k = P h / (h' P h + r). Broadcasts are explicit.
    %ph = graph.contract %covariance, %sensor batch [] x [] over [1] x [0] : (!matrix, !vector) -> !vector
    %hph = graph.contract %sensor, %ph batch [] x [] over [0] x [0] : (!vector, !vector) -> tensor<f64>
    %variance = graph.add %hph, %sensor_noise : tensor<f64>
    %variances = graph.broadcast %variance to [2] dims [] : tensor<f64> -> !vector
    %gain = graph.div %ph, %variances : !vector

    // Correct: x += k (z - h' x) and P -= k (P h)'. With nothing to sum over, a contraction is an outer product.
    %expected = graph.contract %sensor, %mean batch [] x [] over [0] x [0] : (!vector, !vector) -> tensor<f64>
    %surprise = graph.sub %z, %expected : tensor<f64>
    %shift = graph.contract %gain, %surprise batch [] x [] over [] x [] : (!vector, tensor<f64>) -> !vector
    %next_x = graph.add %mean, %shift : !vector
    %learned = graph.contract %gain, %ph batch [] x [] over [] x [] : (!vector, !vector) -> !matrix
    %next_p = graph.sub %covariance, %learned : !matrix
    scan.next %next_x, %next_p : !vector, !matrix emit %next_x : !vector
  }
  return %estimates : tensor<?x2xf64>
}
